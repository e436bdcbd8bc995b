// A child process, parked beside its parent on another chain of calls.
'use strict';

const { park } = require('./stackproof');

function serve() {
  park({ threads: 2 });
}

function supervise() {
  require('child_process').fork(__filename, ['child']);
  park({ threads: 2 });
}

if (process.argv[2] === 'child') {
  serve();
} else {
  supervise();
}
