# frozen_string_literal: true

# Four named threads, each parked on another chain of calls.

require_relative 'stackproof'

THREADS = 4

def fetch
  park(threads: THREADS)
end

def descend(depth)
  return descend(depth - 1) if depth.positive?

  park(threads: THREADS)
end

class Writer
  def drain
    catch(:full) { flush }
  end

  def flush
    park(threads: THREADS)
  end
end

def start(name)
  Thread.new do
    Thread.current.name = name
    yield
  end
end

Thread.abort_on_exception = true
start('fetcher') { fetch }
start('parser') { descend(2) }
start('writer') { Writer.new.drain }
park(threads: THREADS)
