# frozen_string_literal: true

# Collections in one method and none in another, so that the label has to come and go.

require_relative 'stackproof'

NUMBERS = Array.new(200_000, 1)

def collect
  GC.start
end

def compute
  NUMBERS.sum
end

GC.disable
churn(leaves: ['[gc]', 'compute']) do
  collect
  compute
end
