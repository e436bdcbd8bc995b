# frozen_string_literal: true

# Short calls that never stop, so that samples land while frames come and go.

require_relative 'stackproof'

class Token
  def initialize(width)
    @width = measure(width)
  end

  def measure(width)
    width += 1 while width < 20
    width
  end

  def scale
    [1, 2, 3].sum { |factor| factor * @width }
  end
end

def fibonacci(index)
  index < 2 ? index : fibonacci(index - 1) + fibonacci(index - 2)
end

churn(leaves: ['measure', 'block in scale', 'fibonacci'], places: ['eval-loop']) do
  Token.new(0).scale + fibonacci(4)
end
