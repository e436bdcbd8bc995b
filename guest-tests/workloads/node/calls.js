// Calls that never stop, so that samples land while frames come and go.
'use strict';

const { churn, isTraced } = require('./stackproof');

const TURNS = isTraced ? 2 : 2000;
let sum = 0;

function measure() {
  for (let turn = 0; turn < TURNS; turn++) {
    sum = (sum * 31 + turn) | 0;
  }
}

function scale() {
  for (let turn = 0; turn < TURNS; turn++) {
    sum = (sum * 17 + turn) | 0;
  }
}

function fibonacci(index) {
  return index < 2 ? scale() : (fibonacci(index - 1), fibonacci(index - 2));
}

function step() {
  measure();
  fibonacci(3);
}

churn(step, { leaves: ['measure', 'scale', 'fibonacci'] });
