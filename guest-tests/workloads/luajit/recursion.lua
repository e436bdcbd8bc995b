-- A thousand frames, which a sample has to hold whole.

local stackproof = require "stackproof"

local function descend(depth)
  if depth > 0 then
    descend(depth - 1)
  end
  stackproof.park()
end

descend(1000)
