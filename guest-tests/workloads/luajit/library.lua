-- Long calls of C, in which the registers of the interpreter are put to other uses.

local stackproof = require "stackproof"

local text = ("word "):rep(200)

local function search()
  return (text:find "%w+ %d")
end

local function replace()
  return (text:gsub("%w+", "%0%0"))
end

local function step()
  search()
  replace()
end

stackproof.churn(step, { leaves = { search, replace }, places = { "native" } })
