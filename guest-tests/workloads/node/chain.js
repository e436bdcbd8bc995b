// One thread, parked in calls through a method, a built-in function and an arrow function.
'use strict';

const { park } = require('./stackproof');

function weigh(item) {
  park();
  return item;
}

class Shelf {
  arrange() {
    return [1].map((item) => weigh(item));
  }
}

function main() {
  new Shelf().arrange();
}

main();
