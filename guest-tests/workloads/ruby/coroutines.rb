# frozen_string_literal: true

# Fibers and an enumerator, each with a stack of its own on the one thread.

require_relative 'stackproof'

def produce
  number = 0
  number += 1 while number < 15
  number
end

def enumerate
  number = 15
  number -= 1 while number > 0
  number
end

def consume(number)
  number += 1 while number < 15
end

producer = Fiber.new { loop { Fiber.yield(produce) } }
numbers = Enumerator.new { |yielder| loop { yielder << enumerate } }

churn(leaves: %w[produce enumerate consume]) do
  producer.resume
  consume(numbers.next)
end
