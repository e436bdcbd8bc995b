-- One thread that splits its processor time unevenly among functions, and clocks each of them.

local stackproof = require "stackproof"

local clock = stackproof.clock
local DEPTH = 30
-- Most stretches are far shorter than the time between two samples, so that a profiler's own cost
-- at one sample says nothing of where the next one lands.
local LAPS = 12

local function shallow(turns)
  local start = clock()
  for _ = 1, turns do end
  return clock() - start
end

local function deep(turns)
  local start = clock()
  for _ = 1, turns do end
  return clock() - start
end

local function descend(depth, turns)
  return depth > 0 and descend(depth - 1, turns) or deep(turns)
end

local function callee(turns)
  local start = clock()
  for _ = 1, turns do end
  return clock() - start
end

local function calling(turns, callee_turns)
  local start = clock()
  for _ = 1, turns do end
  return clock() - start, callee(callee_turns)
end

local function in_c(text)
  local start = clock()
  text:find "[yz]"
  return clock() - start
end

local turns = stackproof.turns_per_millisecond(shallow)
local text = ("x"):rep(9 * stackproof.turns_per_millisecond(function(bytes) return in_c(("x"):rep(bytes)) end))
local clocks = stackproof.clocks()
local names = {}
for _, func in ipairs { in_c, shallow, deep, calling, callee } do
  names[func] = stackproof.name_of(func)
end

local function step()
  -- Tracing is slow, and each turn and each lap makes the same calls.
  turns = stackproof.is_traced and 5 or turns
  local start = clock()
  local clocked = clocks.add(names[in_c], in_c(text))
  for _ = 1, stackproof.is_traced and 1 or LAPS do
    clocked = clocked + clocks.add(names[shallow], shallow(turns * 1.3))
    clocked = clocked + clocks.add(names[deep], descend(DEPTH, turns * 0.6))
    local own, inner = calling(turns * 0.3, turns * 0.9)
    clocked = clocked + clocks.add(names[calling], own) + clocks.add(names[callee], inner)
  end
  clocks.publish()
  clocks.add(stackproof.REST, clock() - start - clocked)
end

stackproof.churn(step, { leaves = { in_c, shallow, deep, callee }, shares = "functions" })
