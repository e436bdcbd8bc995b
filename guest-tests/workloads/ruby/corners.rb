# frozen_string_literal: true

# One thread, parked under frames that only a rarely needed offset gets right.

require_relative 'stackproof'

# Each sum is seven words of bytecode. The call lies beyond word 65,535, so the method's size cannot
# be mistaken for the upper half of the pointer after it, and its line is deep in the line index.
SUMS = "n += 1\n" * 9400

eval("def long(n)\n#{SUMS}park\nend", nil, 'generated.rb', 1) # rubocop:disable Security/Eval

long(0)
