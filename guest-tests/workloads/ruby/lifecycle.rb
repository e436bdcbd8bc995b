# frozen_string_literal: true

# Threads that start and end while they are sampled.

require_relative 'stackproof'

def fetch(turns)
  turns -= 1 while turns > 0
end

def store(turns)
  turns -= 1 while turns > 0
end

# On a slow build, the first thread would otherwise outlast the sampling.
def within_a_second(turns)
  start = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
  fetch(turns / 100)
  seconds = 100 * (Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) - start)
  (turns / [seconds, 1].max).to_i
end

# Long beside a thread's start and end, during which it has no thread state.
TURNS = within_a_second(1_000_000)

churn(leaves: %w[fetch store]) do
  turns = Stackproof.traced? ? 1 : TURNS
  Thread.new { fetch(turns) }.join
  Thread.new { store(turns) }.join
end
