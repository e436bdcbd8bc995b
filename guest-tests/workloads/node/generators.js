// One thread, parked under generators, in an asynchronous function that has been resumed.
'use strict';

const { park } = require('./stackproof');

function* produce() {
  yield park();
}

function* relay() {
  yield* produce();
}

async function consume() {
  await Promise.resolve();
  relay().next();
}

consume();
