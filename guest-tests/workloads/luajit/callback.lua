-- Each kind of link: a metamethod, `pcall`, C, an error handler and a hook. A chunk has long lines.

local stackproof = require "stackproof"

local far_apart = "local inner = ...\nreturn function()" .. ("\n"):rep(300) .. "inner()\nend"

local function hook()
  debug.sethook(assert(loadstring(far_apart, "=読む"))(stackproof.park), "l")
  debug.sethook()
end

local function substitute()
  xpcall(error, function()
    assert(loadstring "local inner = ... inner()")(hook)
  end)
end

local lazy = setmetatable({}, {
  __index = function(_, key)
    assert(pcall(string.gsub, key, ".", substitute))
  end,
})

print(lazy.key)
