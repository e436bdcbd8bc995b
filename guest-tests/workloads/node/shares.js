// One thread that splits its processor time unevenly among functions, and clocks each of them.
'use strict';

const { Clocks, REST, churn, clock, isTraced, turnsPerMillisecond } = require('./stackproof');

const DEPTH = 10;
// Most stretches are far shorter than the time between two samples, so that a profiler's own cost
// at one sample says nothing of where the next one lands.
const LAPS = isTraced ? 1 : 12;
const sum = new Int32Array(1);

function shallow(turns) {
  const start = clock();
  for (let turn = 0; turn < turns; turn++) {
    sum[0] = sum[0] * 31 + turn;
  }
  return clock() - start;
}

function deep(turns) {
  const start = clock();
  for (let turn = 0; turn < turns; turn++) {
    sum[0] = sum[0] * 31 + turn;
  }
  return clock() - start;
}

function descend(depth, turns) {
  return depth > 0 ? descend(depth - 1, turns) : deep(turns);
}

function callee(turns) {
  const start = clock();
  for (let turn = 0; turn < turns; turn++) {
    sum[0] = sum[0] * 31 + turn;
  }
  return clock() - start;
}

function calling(turns, calleeTurns) {
  const start = clock();
  for (let turn = 0; turn < turns; turn++) {
    sum[0] = sum[0] * 31 + turn;
  }
  return [clock() - start, callee(calleeTurns)];
}

const turns = turnsPerMillisecond(shallow);
const clocks = new Clocks();

function step() {
  const start = clock();
  let clocked = 0;
  for (let lap = 0; lap < LAPS; lap++) {
    clocked += clocks.add('shallow', shallow((turns * 1.3) | 0));
    clocked += clocks.add('deep', descend(DEPTH, (turns * 0.6) | 0));
    const [own, inner] = calling((turns * 0.3) | 0, (turns * 0.9) | 0);
    clocked += clocks.add('calling', own) + clocks.add('callee', inner);
  }
  clocks.publish();
  clocks.add(REST, clock() - start - clocked);
}

churn(step, { leaves: ['shallow', 'deep', 'callee'], shares: 'functions' });
