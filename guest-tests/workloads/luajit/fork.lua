-- A forked child, parked beside its parent on another chain of calls.

local stackproof = require "stackproof"

local function serve()
  stackproof.park { threads = 2 }
end

local function supervise()
  stackproof.park { threads = 2 }
end

if require("ffi").C.fork() == 0 then
  serve()
end
supervise()
