# frozen_string_literal: true

# A forked child, parked beside its parent on another chain of calls.

require_relative 'stackproof'

def serve
  park(threads: 2)
end

def supervise
  park(threads: 2)
end

fork { serve }
supervise
