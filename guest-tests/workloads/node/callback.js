// C++ and built-in code that call back: JSON, a substitution and a proxy. Names are not ASCII.
'use strict';

const { park } = require('./stackproof');

function 読む() {
  park();
}

const lazy = new Proxy({}, {
  has: function pèse() {
    return 読む();
  },
});

function lookUp(letter) {
  return letter in lazy;
}

function toJSON() {
  return 'key'.replace(/./, lookUp);
}

JSON.stringify({ toJSON });
