# frozen_string_literal: true

# More frames than a sample holds, so that it has to be marked as cut.

require_relative 'stackproof'

def ping(depth)
  depth.positive? ? pong(depth - 1) : park
end

def pong(depth)
  ping(depth - 1)
end

ping(1200)
