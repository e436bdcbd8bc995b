# frozen_string_literal: true

# One thread that splits its processor time unevenly among methods, and clocks each of them.

require_relative 'stackproof'

DEPTH = 30
# Most stretches are far shorter than the time between two samples, so that a profiler's own cost
# at one sample says nothing of where the next one lands.
LAPS = 12

def shallow(turns)
  start = clock
  turns -= 1 while turns > 0
  clock - start
end

def deep(turns)
  start = clock
  turns -= 1 while turns > 0
  clock - start
end

def descend(depth, turns)
  depth > 0 ? descend(depth - 1, turns) : deep(turns)
end

def callee(turns)
  start = clock
  turns -= 1 while turns > 0
  clock - start
end

def calling(turns, callee_turns)
  start = clock
  turns -= 1 while turns > 0
  [clock - start, callee(callee_turns)]
end

def in_fiber(turns)
  start = clock
  turns -= 1 while turns > 0
  clock - start
end

def in_c(text)
  start = clock
  text.count('a-y')
  clock - start
end

TURNS = turns_per_millisecond { |turns| shallow(turns) }
TEXT = 'x' * (9 * turns_per_millisecond { |bytes| in_c('x' * bytes) })
turns = TURNS
fiber = Fiber.new { loop { Fiber.yield(in_fiber(turns * 4 / 10)) } }
clocks = Stackproof::Clocks.new(missed_in_each_call: cost_of_reading_clock)

churn(leaves: %w[in_c shallow deep callee in_fiber], shares: 'functions') do
  # Tracing is slow, and each turn and each lap makes the same calls.
  turns = 5 if Stackproof.traced?
  laps = Stackproof.traced? ? 1 : LAPS
  start = clock
  clocked = clocks.add('in_c', in_c(TEXT))
  while (laps -= 1) >= 0
    clocked += clocks.add('shallow', shallow(turns * 13 / 10))
    clocked += clocks.add('deep', descend(DEPTH, turns * 6 / 10))
    own, inner = calling(turns * 3 / 10, turns * 9 / 10)
    clocked += clocks.add('calling', own) + clocks.add('callee', inner)
    clocked += clocks.add('in_fiber', fiber.resume)
  end
  clocks.publish
  clocks.add(Stackproof::REST, clock - start - clocked)
end
