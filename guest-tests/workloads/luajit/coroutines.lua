-- Two coroutines that take turns, so that the running one keeps changing.

local stackproof = require "stackproof"

local function count_up(turns)
  local sum = 0
  for turn = 1, turns do
    sum = sum + turn
  end
  return sum
end

local function produce()
  while true do
    coroutine.yield(count_up(600))
  end
end

local producer = coroutine.wrap(produce)

local function step()
  return producer() + count_up(400)
end

stackproof.churn(step, { leaves = { produce, step } })
