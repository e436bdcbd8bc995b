# frozen_string_literal: true

# Threads that start and end while they are sampled.

require_relative 'stackproof'

# Long beside a thread's start and end, during which it has no thread state.
LIFE_SECONDS = 0.08
NUMBERS = Array.new(2000, 1)

def live
  Thread.new do
    # Ruby can give a new thread the native thread of one that has ended.
    birth = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
    yield while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < birth + LIFE_SECONDS
  end.join
end

def add
  NUMBERS.sum
end

def compare
  NUMBERS.max
end

churn(leaves: %w[add compare]) do
  live { add }
  live { compare }
end
