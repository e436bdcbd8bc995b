-- More frames than a sample holds, so that it has to be marked as cut.

local stackproof = require "stackproof"

local function descend(depth)
  if depth > 0 then
    descend(depth - 1)
  end
  stackproof.park()
end

descend(1200)
