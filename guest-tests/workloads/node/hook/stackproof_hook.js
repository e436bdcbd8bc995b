// Gives the truth of an unmodified program, which Node requires this file before.
// The protocol is described in `src/agent/program/reports.rs`.
'use strict';

const fs = require('fs');
const { Worker, isMainThread, workerData } = require('worker_threads');
const { backtrace, isOfNode } = require('../backtrace');

const WATCHER = 'stackproof-watcher';
const TRACER = require.resolve('../tracer');

// Each of these is one line, so that every sample of a hold has the same stack.
function stackproof_hold(end) { do { for (let turns = 1e6; turns > 0; turns--); } while (clock() < (end ??= reportHold())); }
function end() { process.exit(); }

// Reports the backtrace that the hold has, and gives the time at which it ends.
function reportHold() {
  const frames = backtrace(reportHold).reverse();
  report('held', process.pid, process.pid, ...frames.flatMap(Object.values));
  return clock() + 1e6 * fs.readlinkSync(`${__dirname}/hold-seconds`);
}

// This process's processor time, in microseconds.
function clock() {
  const { user, system } = process.cpuUsage();
  return user + system;
}

const reported = new Set();

// Node's own functions cannot be rewritten, so the calls of a program lead past them.
function reportCalls(frames) {
  let caller = ['', '', 0];
  for (const frame of frames.filter((frame) => !isOfNode(frame) && frame.file !== TRACER)) {
    const call = [...caller, frame.function, frame.file].join('\x1f');
    if (!reported.has(call)) {
      reported.add(call);
      report('call', call);
    }
    caller = Object.values(frame);
  }
}

function report(...fields) {
  fs.appendFileSync(`${__dirname}/reports`, `${fields.join('\x1f')}\x1e`);
}

function waitAt(gate) {
  while (fs.existsSync(`${__dirname}/${gate}`)) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
  }
}

// The program is the leader of its group, and the agent is the guest's init.
function waitAtEnd() {
  const [, parent, group] = fs.readFileSync('/proc/self/stat', 'latin1').split(') ').at(-1).split(' ');
  if (parent === '1' && Number(group) === process.pid) {
    report('ended');
    waitAt('end-gate');
  }
}

// No handler of a signal runs while JavaScript does. But another thread can interrupt that, as a
// debugger would.
function watch() {
  const session = new (require('inspector').Session)();
  session.connectToMainThread();
  const link = `${__dirname}/asked`;
  const read = () => (fs.lstatSync(link, { throwIfNoEntry: false }) ? fs.readlinkSync(link) : '');
  let last = read();
  setInterval(() => {
    const asked = read();
    const [pid, what] = asked.split(' ');
    if (asked !== last && Number(pid) === process.pid) {
      session.post('Runtime.evaluate', { expression: `stackproofHook.${what}()` });
    }
    last = asked;
  }, 20);
  Atomics.store(workerData.isWatching, 0, 1);
  Atomics.notify(workerData.isWatching, 0);
}

function startWatcher() {
  const isWatching = new Int32Array(new SharedArrayBuffer(4));
  // It gets none of the flags, or a profiler would start in it too.
  new Worker(__filename, { workerData: { role: WATCHER, isWatching }, execArgv: [], env: {} }).unref();
  Atomics.wait(isWatching, 0, 0);
}

if (workerData?.role === WATCHER) {
  watch();
} else if (isMainThread) {
  Object.defineProperty(globalThis, 'stackproofHook', { value: { hold: stackproof_hold, end } });
  // The agent knows a program's processes by the first of these.
  process.on('SIGURG', () => {});
  if ('STACKPROOF_ENDS' in process.env) {
    process.on('SIGINT', end);
  }
  process.on('exit', waitAtEnd);
  if (fs.existsSync(`${__dirname}/trace`)) {
    require(TRACER).trace(reportCalls);
  } else {
    startWatcher();
  }
  report('started');
  waitAt('start-gate');
}
