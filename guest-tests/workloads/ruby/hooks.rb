# frozen_string_literal: true

# The same work in each run, between two stops at which the agent sets hooks and reads their counts.

require_relative 'stackproof'
require_relative 'bridge.so'

def work
  words = 'the quick brown fox jumps over the lazy dog'.split
  lengths = words.to_h { |word| [word.upcase, word.size / 3.0] }
  [lengths, (0..30).map { |power| (7**power).to_s.to_i % 1009 }.sort.zip(words), words.join('-').sub(/o./, '0')]
end

GC.disable
$stdout.sync = true
Stackproof.report(arena: reserve)
Process.kill(:STOP, Process.pid)
p work
Process.kill(:STOP, Process.pid)
