-- One coroutine, parked in calls through a method, a function in C and a function with `...`.

local stackproof = require "stackproof"

local function weigh(...)
  stackproof.park()
  return ...
end

local shelf = { 1, 2 }

function shelf:arrange()
  table.sort(self, function(item, other)
    return weigh(item) < other
  end)
end

local function main()
  shelf:arrange()
end

main()
