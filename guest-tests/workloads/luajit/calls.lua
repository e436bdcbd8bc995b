-- Short calls that never stop, so that samples land while frames come and go.

local stackproof = require "stackproof"

local function measure(width)
  while width < 40 do
    width = width + 1
  end
  return width
end

local function scale(width, ...)
  local sum = 0
  for _ = 1, 10 do
    sum = sum + width * ...
  end
  return sum
end

local function fibonacci(index)
  return index < 2 and index or fibonacci(index - 1) + fibonacci(index - 2)
end

local function step()
  return scale(measure(0), 2) + fibonacci(4)
end

stackproof.churn(step, { leaves = { measure, scale, fibonacci }, places = { "eval-loop" } })
