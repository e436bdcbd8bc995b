# frozen_string_literal: true

# One thread, parked in calls through a method, a C function, a block and a lambda.

require_relative 'stackproof'

class Shelf
  def arrange
    [1].sort_by do |item|
      weigh(item)
    end
  end

  def weigh(item)
    scale = ->(_item) { park }
    scale.call(item)
  end
end

def main
  Shelf.new.arrange
end

main
