# frozen_string_literal: true

# Threads that start and end while they are sampled.

require_relative 'stackproof'

# Long beside a thread's start and end, during which it has no thread state.
TURNS = 1_000_000

def fetch(turns)
  turns -= 1 while turns > 0
end

def store(turns)
  turns -= 1 while turns > 0
end

churn(leaves: %w[fetch store]) do
  turns = Stackproof.traced? ? 1 : TURNS
  Thread.new { fetch(turns) }.join
  Thread.new { store(turns) }.join
end
