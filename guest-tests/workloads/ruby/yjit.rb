# frozen_string_literal: true

# Parked in code that YJIT compiled, under frames that it pushed.

require_relative 'stackproof'

unsupported('this build has no YJIT') unless defined?(RubyVM::YJIT)

# YJIT compiles a method as it is called, and `park` is called only once.
exec(File.readlink('/proc/self/exe'), '--yjit', '--yjit-call-threshold=1', __FILE__) unless RubyVM::YJIT.enabled?

def render
  [1].map { |row| draw(row) }
end

def draw(_row)
  park(places: ['jit'])
end

render
