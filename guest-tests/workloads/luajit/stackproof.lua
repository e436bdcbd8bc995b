-- Parks or churns a coroutine, and tells the agent what LuaJIT itself knows of it.

local ffi = require "ffi"
local backtrace = dofile "/stackproof/backtrace.lua"

ffi.cdef [[
  int fork(void);
  int waitpid(int, int *, int);
  void _exit(int);
  long readlink(const char *, char *, long);
  int sigprocmask(int, const uint64_t *, uint64_t *);
  int sigtimedwait(const uint64_t *, void *, const long *);
  int stackproof_clock(int, long *) asm("clock_gettime");
]]

local TRACED_ROUNDS = 2
local THREAD_CLOCK = 3
local SIGTERM = 15

-- Under `REST` a workload clocks the time that belongs to none of its named functions.
local stackproof = { REST = "[rest]", is_traced = false }
local reports = assert(io.open(os.getenv "STACKPROOF_REPORTS", "a"))
reports:setvbuf "no"

-- A trace has no frames for what it inlines, so only the workloads that ask for it are compiled.
jit.off()
jit.flush()

-- Only a table with this metatable is an object even when it is empty.
local OBJECT = {}

local function json(value)
  if type(value) == "string" then
    return '"' .. value:gsub('[%c"\\]', function(byte) return ("\\u%04x"):format(byte:byte()) end) .. '"'
  elseif type(value) == "number" then
    return ("%d"):format(value)
  elseif type(value) ~= "table" then
    return tostring(value)
  end
  local items = {}
  local is_list = getmetatable(value) ~= OBJECT and (value[1] ~= nil or next(value) == nil)
  for key, item in (is_list and ipairs or pairs)(value) do
    items[#items + 1] = (is_list and "" or json(key) .. ":") .. json(item)
  end
  return (is_list and "[%s]" or "{%s}"):format(table.concat(items, ","))
end

local function report(message)
  reports:write(json(message) .. "\n")
end

local flag = ffi.new "char[1]"

-- Gives the byte that the agent watches: the coroutine is ready once it is set.
local function ready(options)
  local link = ffi.new "char[64]"
  ffi.C.readlink("/proc/thread-self", link, 63)
  local pid, tid = ffi.string(link):match "(%d+)/task/(%d+)"
  -- A table of globals of its own tells this coroutine from all others.
  setfenv(0, setmetatable({}, { __index = getfenv(0) }))
  local thread = {
    name = "main",
    pid = tonumber(pid),
    tid = tonumber(tid),
    identity = tonumber(("%p"):format(getfenv(0))),
    frames = backtrace.frames(),
    under_jit = jit.status(),
    probes = setmetatable({}, OBJECT),
  }
  local address = tonumber(ffi.cast("uintptr_t", flag))
  report { ready = { threads = options.threads or 1, places = options.places or {}, flag = address, thread = thread } }
  return flag
end

-- Spins for ever. Sampling starts once `threads` processes have called this.
function stackproof.park(options)
  -- One line takes the backtrace, sets the flag and spins, so every sample is of that line.
  ready(options or {})[0] = 1; while true do end
end

local paths, lines = {}, {}

local function note()
  local frames = backtrace.frames()
  local key = {}
  for index, frame in ipairs(frames) do
    key[index] = frame["function"] .. (frame.line or "")
  end
  paths[table.concat(key)] = { frames = frames, cut = false, gc = false }
  local frame, func = backtrace.frame(2)
  if func and not lines[func] then
    local info = debug.getinfo(func, "SL")
    lines[func] = { ["function"] = frame["function"], file = frame.file, lines = { info.linedefined } }
    for line in pairs(info.activelines) do
      table.insert(lines[func].lines, line)
    end
  end
end

-- Forks. The copy is traced and gets true; the original waits for it, and runs as it always would.
local function is_traced_copy()
  local copy, status = ffi.C.fork(), ffi.new "int[1]"
  if copy == 0 then
    jit.off()
    jit.flush()
    debug.sethook(note, "cl")
  else
    assert(ffi.C.waitpid(copy, status, 0) == copy and status[0] == 0, "the traced run failed")
  end
  return copy == 0
end

local function values_of(map, convert)
  local values = {}
  for _, value in pairs(map) do
    values[#values + 1] = convert and convert(value) or value
  end
  return values
end

-- What a sample calls this function.
function stackproof.name_of(func)
  return backtrace.frame(func)["function"]
end

-- Calls `step` for ever. Samples have to show each function in `leaves`, and land in each of `places`.
-- A workload that keeps clocks says in `shares` that they are of "functions".
function stackproof.churn(step, options)
  stackproof.is_traced = is_traced_copy()
  if not stackproof.is_traced then
    ready(options)[0] = 1
  end
  for _ = 1, stackproof.is_traced and TRACED_ROUNDS or math.huge do
    step()
  end
  debug.sethook()
  local leaves = values_of(options.leaves, stackproof.name_of)
  report { calls = { paths = values_of(paths), lines = values_of(lines), leaves = leaves, shares = options.shares } }
  ffi.C._exit(0)
end

-- Ends a workload that needs what this build does not have.
function stackproof.unsupported(reason)
  report { unsupported = reason }
  os.exit()
end

local now = ffi.new "long[2]"

-- This thread's processor time, in microseconds.
function stackproof.clock()
  ffi.C.stackproof_clock(THREAD_CLOCK, now)
  return tonumber(now[0]) * 1e6 + math.floor(tonumber(now[1]) / 1000)
end

-- Fits a loop to this machine. `work` takes a number of turns, and gives their time by `clock`.
function stackproof.turns_per_millisecond(work)
  local turns = 100
  while true do
    -- A stall of the machine makes one try longer, and never shorter.
    local microseconds = math.min(work(turns), work(turns), work(turns))
    if microseconds >= 1000 then
      return math.floor(1000 * turns / microseconds)
    end
    turns = 4 * turns
  end
end

-- Adds up the processor time of functions, each of which does the same work at every call.
function stackproof.clocks()
  -- A function that clocks itself misses the start of its first reading and the end of its last.
  local costs = {}
  for index = 1, 101 do
    costs[index] = -stackproof.clock() + stackproof.clock()
  end
  table.sort(costs)
  local clocks, totals = {}, {}

  function clocks.add(name, microseconds)
    microseconds = math.abs(microseconds) + (name == stackproof.REST and 0 or costs[51])
    local count, total, squares, shortest = unpack(totals[name] or { 0, 0, 0, microseconds })
    totals[name] = { count + 1, total + microseconds, squares + microseconds ^ 2, math.min(shortest, microseconds) }
    return microseconds
  end

  function clocks.publish()
    local entries = {}
    for name, numbers in pairs(totals) do
      entries[#entries + 1] = ('"%s":[%d,%d,%d,%d]'):format(name, unpack(numbers))
    end
    reports:write('{"clocks":{' .. table.concat(entries, ",") .. "}}\n")
  end

  return clocks
end

-- The workload ends as if by itself, so that a profiler which was launched with it can write. Lua
-- has no handlers for signals, so a hook looks for this one.
if os.getenv "STACKPROOF_ENDS" then
  local signals, at_once = ffi.new("uint64_t[16]", { 2 ^ (SIGTERM - 1) }), ffi.new "long[2]"
  ffi.C.sigprocmask(0, signals, nil)
  debug.sethook(function()
    if ffi.C.sigtimedwait(signals, nil, at_once) == SIGTERM then
      os.exit(0, true)
    end
  end, "", 1e7)
end

return stackproof
