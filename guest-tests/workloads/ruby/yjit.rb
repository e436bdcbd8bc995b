# frozen_string_literal: true

# Calls in code that YJIT compiled, which pushes its own frames and does not keep their lines.

require_relative 'stackproof'

unsupported('this build has no YJIT') unless defined?(RubyVM::YJIT)
unsupported('this build runs ZJIT') if zjit?

# Before 3.3, YJIT can be turned on only at the start.
restart(['--yjit']) unless RubyVM::YJIT.enabled?

def render
  [1, 2].map { |row| draw(row) }
end

def draw(row)
  row += 1 while row < 40
  shade(4)
end

def shade(depth)
  depth < 2 ? depth : shade(depth - 1) + shade(depth - 2)
end

churn(leaves: %w[draw shade], places: ['jit']) { render }
