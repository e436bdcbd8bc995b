// As many frames as V8's own profiler keeps, and nearly no more.
'use strict';

const { park } = require('./stackproof');

function descend(depth) {
  if (depth > 0) {
    descend(depth - 1);
  }
  park();
}

descend(200);
