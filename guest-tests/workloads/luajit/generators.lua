-- A coroutine that another coroutine has resumed. Its stack has only its own frames.

local stackproof = require "stackproof"

local function deliver()
  stackproof.park()
end

local producer = coroutine.wrap(function()
  coroutine.yield()
  deliver()
end)

producer()
assert(coroutine.resume(coroutine.create(function()
  producer()
end)))
