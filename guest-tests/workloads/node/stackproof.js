// Parks or churns a thread, and tells the agent what V8 itself knows of it.
'use strict';

const fs = require('fs');
const vm = require('vm');
const { backtrace, isOfNode } = require('./backtrace');

const TRACED_ROUNDS = 2;
// Under this name a workload clocks the time that belongs to none of its named functions.
const REST = '[rest]';
const isTraced = 'STACKPROOF_TRACED' in process.env;
const reports = fs.openSync(process.env.STACKPROOF_REPORTS, 'a');

function line(message) {
  return `${JSON.stringify(message)}\n`;
}

function ready({ threads = 1, places = [] }) {
  const [pid, , tid] = fs.readlinkSync('/proc/thread-self').split('/').map(Number);
  const thread = { name: 'main', pid, tid, identity: pid, frames: backtrace(ready), under_jit: true, probes: {} };
  return line({ ready: { threads, places, thread } });
}

// No handler of a signal runs while JavaScript does, but SIGINT can break a script. The workload then
// ends as if by itself, so that a profiler which was launched with it can write.
function untilInterrupted(work) {
  if (!('STACKPROOF_ENDS' in process.env)) {
    return work();
  }
  globalThis.stackproofWork = work;
  try {
    return vm.runInThisContext('stackproofWork()', { filename: 'node:stackproof', breakOnSigint: true });
  } catch (error) {
    if (error.code !== 'ERR_SCRIPT_EXECUTION_INTERRUPTED') {
      throw error;
    }
    process.on('SIGINT', () => {});
    return process.exit();
  }
}

// Spins for ever. Sampling starts once `threads` processes have called this.
function park(options = {}) {
  // One line takes the backtrace, reports it and spins, so every sample is of that line.
  untilInterrupted(function spin() { fs.writeSync(reports, ready(options)); for (;;); });
}

// Steps through this process with V8's debugger, which calls back on the same stack.
function startTracing() {
  const session = new (require('inspector').Session)();
  const paths = new Map();
  session.connect();
  session.on('Debugger.paused', function note() {
    const frames = backtrace(note);
    while (isOfNode(frames.at(-1))) {
      frames.pop();
    }
    paths.set(JSON.stringify(frames), { frames, cut: false, gc: false });
    session.post('Debugger.stepInto');
  });
  session.post('Debugger.enable');
  debugger; // oxlint-disable-line no-debugger
  return () => {
    session.disconnect();
    return [...paths.values()];
  };
}

// Has another process traced, so that this one runs as it always would.
function traceAnotherProcess() {
  const env = { ...process.env, STACKPROOF_TRACED: '' };
  require('child_process').execFileSync(process.execPath, [process.argv[1]], { env, stdio: 'inherit' });
}

// Calls `step` for ever. Samples have to show each of `leaves`, and land in each of `places`.
// A workload that keeps `Clocks` says in `shares` that they are of 'functions'.
function churn(step, { leaves, places, shares }) {
  if (!isTraced) {
    traceAnotherProcess();
  }
  untilInterrupted(function repeat() {
    const stopTracing = isTraced ? startTracing() : fs.writeSync(reports, ready({ places }));
    for (let rounds = isTraced ? TRACED_ROUNDS : Infinity; rounds > 0; rounds--) {
      step();
    }
    fs.writeSync(reports, line({ calls: { paths: stopTracing(), leaves, shares } }));
    process.exit();
  });
}

// This process's processor time, in microseconds.
function clock() {
  const { user, system } = process.cpuUsage();
  return user + system;
}

// Fits a loop to this machine. `work` takes a number of turns, and gives their time by `clock`.
function turnsPerMillisecond(work) {
  // V8 compiles the loop meanwhile, so it has to run for a good while.
  for (let turns = 100; !isTraced; turns *= 4) {
    // A stall of the machine makes one try longer, and never shorter.
    const microseconds = Math.min(work(turns), work(turns), work(turns));
    if (microseconds >= 50000) {
      return Math.floor((1000 * turns) / microseconds);
    }
  }
  return 4;
}

// Adds up the processor time of functions, each of which does the same work at every call.
class Clocks {
  totals = {};

  add(name, time) {
    const microseconds = Math.abs(time);
    const [count, total, squares, shortest] = this.totals[name] ?? [0, 0, 0, microseconds];
    this.totals[name] = [count + 1, total + microseconds, squares + microseconds ** 2, Math.min(shortest, microseconds)];
    return microseconds;
  }

  publish() {
    fs.writeSync(reports, line({ clocks: this.totals }));
  }
}

module.exports = { Clocks, REST, churn, clock, isTraced, park, turnsPerMillisecond };
