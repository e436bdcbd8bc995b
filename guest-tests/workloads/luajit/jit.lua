-- One coroutine, parked in a compiled loop.

local stackproof = require "stackproof"

local function visit()
  stackproof.park { places = { "jit" } }
end

if not pcall(jit.on) then
  stackproof.unsupported "a JIT"
end
visit()
