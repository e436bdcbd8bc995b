// Generators that start, wait for each other and end.
'use strict';

const { churn, isTraced } = require('./stackproof');

const TURNS = isTraced ? 2 : 2000;

function countUp() {
  let sum = 0;
  for (let turn = 0; turn < TURNS; turn++) {
    sum = (sum * 31 + turn) | 0;
  }
  return sum;
}

function* produce() {
  yield countUp();
  yield countUp();
}

function* relay() {
  yield* produce();
}

function step() {
  return [...relay()];
}

churn(step, { leaves: ['produce', 'countUp'] });
