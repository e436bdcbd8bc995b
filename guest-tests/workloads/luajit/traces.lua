-- Functions whose loops are compiled, under callers that are interpreted.

local stackproof = require "stackproof"

local function sum_of_squares(count)
  local sum = 0
  for number = 1, count do
    sum = sum + number * number
  end
  return sum
end

local function sum_of_roots(count)
  local sum = 0
  for number = 1, count do
    sum = sum + number ^ 0.5
  end
  return sum
end

local function step()
  local count = stackproof.is_traced and 2 or 5000
  return sum_of_squares(count) + sum_of_roots(count)
end

if not pcall(jit.on) then
  stackproof.unsupported "a JIT"
end
jit.off(step)
stackproof.churn(step, { leaves = { sum_of_squares, sum_of_roots }, places = { "jit" } })
