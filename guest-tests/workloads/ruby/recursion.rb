# frozen_string_literal: true

# A thousand frames, which a sample has to hold whole.

require_relative 'stackproof'

def descend(depth)
  descend(depth - 1) if depth.positive?
  park
end

descend(1000)
