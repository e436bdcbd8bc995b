# frozen_string_literal: true

# One thread, parked in code that YJIT or ZJIT compiled, under callers that it compiled too.

require_relative 'stackproof'

unsupported('this build has no YJIT') unless zjit? || defined?(RubyVM::YJIT)
unsupported('before 3.3, YJIT leaves a parked loop to the interpreter') if RUBY_VERSION < '3.3'
# With this threshold, a method is compiled as it is first called.
restart(zjit? ? %w[--zjit-call-threshold=1] : %w[--yjit --yjit-call-threshold=1], ['compiled']) if ARGV.empty?

def draw(row)
  row += 1 while row < 40
  park(places: ['jit'])
end

def render
  [1, 2].map { |row| draw(row) }
end

render
