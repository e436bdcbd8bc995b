# frozen_string_literal: true

# Ruby calls C, which calls Ruby, twice over. Only native unwinding sees all of the C.

require_relative 'stackproof'
require_relative 'bridge.so'

# Says that the bridge's functions lie just outside the caller.
def crossed
  Stackproof.report(crossing: { depth: caller_locations(2).size, functions: callers.split })
end

def again
  cross do
    crossed
    park
  end
end

def main
  cross do
    crossed
    again
  end
end

main
