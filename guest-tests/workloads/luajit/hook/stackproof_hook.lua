-- Gives the truth of an unmodified program, before which LuaJIT runs this file.
-- The protocol is described in `src/agent/program/reports.rs`.

local ffi = require "ffi"
local backtrace = dofile "/stackproof/backtrace.lua"

-- The program may declare these functions too, so they have other names here.
ffi.cdef [[
  int stackproof_pid(void) asm("getpid");
  int stackproof_parent(void) asm("getppid");
  int stackproof_group(void) asm("getpgrp");
  int stackproof_sleep(unsigned) asm("usleep");
  int stackproof_access(const char *, int) asm("access");
  long stackproof_link(const char *, char *, long) asm("readlink");
  void *stackproof_signal(int, void *) asm("signal");
  int stackproof_mask(int, const uint64_t *, uint64_t *) asm("sigprocmask");
  int stackproof_take_signal(const uint64_t *, void *, const long *) asm("sigtimedwait");
]]

local C = ffi.C
local FOLDER = "/stackproof/hook/"
local SIGTERM, SIGURG = 15, 23
-- Lua has no handlers for signals, so a hook looks for one after this many interpreted instructions.
local INSTRUCTIONS_BETWEEN_LOOKS = 20000

local function exists(name)
  return C.stackproof_access(FOLDER .. name, 0) == 0
end

local function report(fields)
  local reports = assert(io.open(FOLDER .. "reports", "a"))
  reports:setvbuf "no"
  reports:write(table.concat(fields, "\31") .. "\30")
  reports:close()
end

local function wait_at(gate)
  while exists(gate) do
    C.stackproof_sleep(20000)
  end
end

local function fields_of(frame)
  return frame["function"] .. "\31" .. (frame.file or "") .. "\31" .. (frame.line or 0)
end

-- This is one line, so that every sample of a hold has the same stack.
local function hold(ending) repeat for _ = 1, 50000 do end until os.clock() > ending end
-- Compiled code has no lines.
jit.off(hold)

-- Reports the backtrace that the hold will have, and gives the time at which it ends.
local function report_hold()
  local innermost = backtrace.frame(hold)
  innermost.line = debug.getinfo(hold, "S").linedefined
  local fields = { "held", C.stackproof_pid(), C.stackproof_pid(), fields_of(innermost) }
  for _, frame in ipairs(backtrace.frames()) do
    table.insert(fields, 5, fields_of(frame))
  end
  report(fields)
  local seconds = ffi.new "char[64]"
  C.stackproof_link(FOLDER .. "hold-seconds", seconds, 63)
  return os.clock() + tonumber(ffi.string(seconds))
end

local ending = os.getenv "STACKPROOF_ENDS" and 2 ^ (SIGTERM - 1) or 0
local signals, at_once = ffi.new("uint64_t[16]", { 2 ^ (SIGURG - 1) + ending }), ffi.new "long[2]"

local function look_for_signal()
  local signal = C.stackproof_take_signal(signals, nil, at_once)
  if signal == SIGURG then
    hold(report_hold())
  elseif signal == SIGTERM then
    os.exit(0, true)
  end
end

local reported = {}

local function note_call()
  local callee, caller = backtrace.frame(2), backtrace.frame(3)
  local call = (caller and fields_of(caller) or "\31\0310") .. "\31" .. callee["function"] .. "\31" .. (callee.file or "")
  if not reported[call] then
    reported[call] = true
    report { "call", call }
  end
end

-- The agent knows the program's processes by their handler, which is never called.
C.stackproof_mask(0, signals, nil)
C.stackproof_signal(SIGURG, C.stackproof_pid)

-- This is collected as LuaJIT closes. The program is the leader of its group, and the agent is the
-- guest's init.
debug.getregistry().stackproof_end = newproxy(true)
getmetatable(debug.getregistry().stackproof_end).__gc = function()
  if C.stackproof_group() == C.stackproof_pid() and C.stackproof_parent() == 1 then
    report { "ended" }
    wait_at "end-gate"
  end
end

report { "started" }
wait_at "start-gate"
if exists "trace" then
  jit.off()
  jit.flush()
  -- The C that runs the program has been called already.
  report { "call", "", "", 0, "[C]", "" }
  debug.sethook(note_call, "c")
else
  debug.sethook(look_for_signal, "", INSTRUCTIONS_BETWEEN_LOOKS)
end
