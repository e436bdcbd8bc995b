// One thread, parked under callers that V8 has optimised.
'use strict';

const { park } = require('./stackproof');

function visit(turn, last) {
  if (turn === last) {
    park({ places: ['jit'] });
  }
}

function warmUp(last) {
  for (let turn = 0; turn <= 1000; turn++) {
    visit(turn, last);
  }
}

for (let round = 0; round < 300; round++) {
  warmUp(-1);
}
warmUp(1000);
