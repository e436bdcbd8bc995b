# frozen_string_literal: true

# One thread, parked in an enumerator that a fiber reads. A backtrace shows only the innermost fiber.

require_relative 'stackproof'

def produce(yielder)
  yielder << 1
  park
end

def consume
  numbers = Enumerator.new { |yielder| produce(yielder) }
  Fiber.yield(numbers.next)
  numbers.next
end

# Each of them has been left and resumed before the thread parks.
consumer = Fiber.new { consume }
2.times { consumer.resume }
