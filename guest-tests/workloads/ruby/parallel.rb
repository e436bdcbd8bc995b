# frozen_string_literal: true

# Three threads that work and sleep by turns, each for another share of the processors' time.

require_relative 'stackproof'

CLOCKS = Stackproof::Clocks.new

def spin(turns)
  start = clock
  turns -= 1 while turns > 0
  clock - start
end

TURNS = turns_per_millisecond { |turns| spin(turns) }

# Works and sleeps for so many milliseconds each. All the thread's time counts for `name`.
def toil(name, working, sleeping)
  last = clock
  loop do
    spin(Stackproof.traced? ? 1 : TURNS * working)
    sleep(sleeping / 1000.0)
    now = clock
    CLOCKS.add(name, now - last)
    last = now
  end
end

def busy
  toil('busy', 8, 1)
end

def steady
  toil('steady', 4, 6)
end

def idle
  toil('idle', 2, 20)
end

threads = nil
churn(leaves: %w[busy steady idle], shares: ('threads' unless Stackproof::MN_THREADS)) do
  threads ||= [Thread.new { busy }, Thread.new { steady }, Thread.new { idle }]
  before = clock
  # The tracer has to see each thread go round.
  sleep(0.01) while CLOCKS.size < threads.size
  sleep(0.05)
  CLOCKS.publish unless Stackproof::MN_THREADS
  CLOCKS.add(Stackproof::REST, clock - before)
end
