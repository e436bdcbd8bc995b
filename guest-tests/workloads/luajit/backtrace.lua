-- Turns LuaJIT's own record of a coroutine's calls into frames.

local backtrace = {}

local function file_of(info)
  return info.source:match("^[@=](.*)") or "[string]"
end

-- A Lua function has no name, so it is called after the place where it is defined.
local function name_of(info)
  if info.linedefined < 0 then
    return "[C]"
  elseif info.linedefined == 0 then
    return "main chunk"
  end
  return ("function <%s:%d>"):format(file_of(info):match("[^/]*$"), info.linedefined)
end

-- `what` is a function, or a level as `debug.getinfo` counts them from the caller.
function backtrace.frame(what)
  local info = debug.getinfo(type(what) == "number" and what + 1 or what, "Slf")
  if not info then
    return nil
  elseif info.linedefined < 0 then
    return { ["function"] = name_of(info) }
  end
  return { ["function"] = name_of(info), file = file_of(info), line = math.max(info.currentline, 0) }, info.func
end

-- The frames of the function that called this one's caller, outermost first.
function backtrace.frames()
  local frames = {}
  for level = 3, math.huge do
    local frame = backtrace.frame(level)
    if not frame then
      return frames
    end
    table.insert(frames, 1, frame)
  end
end

return backtrace
