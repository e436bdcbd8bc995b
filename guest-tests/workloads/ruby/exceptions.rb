# frozen_string_literal: true

# Exceptions that unwind through `rescue` and `ensure` clauses, and a `throw`.

require_relative 'stackproof'

def release
  count = 0
  count += 1 while count < 20
end

def recover
  count = 20
  count -= 1 while count > 0
end

def fail_lookup
  raise KeyError, 'missing'
end

def translate
  fail_lookup
rescue KeyError
  raise ArgumentError, 'bad'
ensure
  release
end

def step
  catch(:done) { [1].each { throw :done } } # rubocop:disable Lint/UnreachableLoop
  translate
rescue ArgumentError
  recover
end

churn(leaves: %w[fail_lookup release recover]) { step }
