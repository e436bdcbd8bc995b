# frozen_string_literal: true

# Three Ractors that run at once, each parked on another chain of calls.

require_relative 'stackproof'

unsupported('Ractors came in Ruby 3.0') unless defined?(Ractor)

def encode
  park(threads: 3)
end

def upload
  [1].each { park(threads: 3) }
end

Ractor.new(name: 'encoder') { encode }
Ractor.new(name: 'uploader') { upload }
park(threads: 3)
