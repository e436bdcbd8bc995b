// Traces a whole program. V8's debugger is a thousand times too slow for that, so each file is
// rewritten as it loads: a function says when it is entered or resumed. No line moves.
'use strict';

const Module = require('module');
const vm = require('vm');
const { backtrace } = require('./backtrace');

// A backtrace takes as long as thousands of calls. So one is taken at each of a function's first
// calls, and then at one in so many, by chance. It holds every call that led there.
const FIRST_CALLS = 300;
const ONE_IN = 300;
const FUNCTIONS = ['FunctionDeclaration', 'FunctionExpression', 'ArrowFunctionExpression'];
const PAUSES = ['AwaitExpression', 'YieldExpression'];
const timesPassed = [];

// Node has a parser for its REPL, which it does not export.
function loadParser() {
  const source = process.binding('natives')['internal/deps/acorn/acorn/dist/acorn'];
  const exports = {};
  vm.compileFunction(source, ['exports', 'module'])(exports, {});
  return exports;
}

function* nodesOf(tree) {
  for (const value of Object.values(tree).flat()) {
    if (typeof value?.type === 'string') {
      yield value;
      yield* nodesOf(value);
    }
  }
}

// The texts that make this node report itself, each with its place in the source.
function insertions(node) {
  const isFunction = FUNCTIONS.includes(node.type);
  if (!isFunction && !PAUSES.includes(node.type)) {
    return [];
  }
  const call = `stackproofPassed(${timesPassed.push(0) - 1}`;
  const { start, end, body: statements } = isFunction ? node.body : node;
  if (!isFunction || node.expression) {
    return [[start, isFunction ? `(${call}),` : `${call},`], [end, ')']];
  }
  // A directive such as 'use strict' has to stay first.
  const directive = statements.findLast((statement) => statement.directive);
  return [[directive?.end ?? start + 1, `;${call});`]];
}

function rewrite(parser, source, sourceType) {
  const options = { ecmaVersion: 'latest', sourceType, allowReturnOutsideFunction: true, allowHashBang: true };
  let tree;
  try {
    tree = parser.parse(source, options);
  } catch {
    // Node says what is wrong with it, or loads it again as the other kind of module.
    return source;
  }
  const all = [...nodesOf(tree)].flatMap(insertions).sort(([one], [other]) => one - other);
  const pieces = all.map(([place], index) => source.slice(all[index - 1]?.[0] ?? 0, place) + all[index][1]);
  return pieces.join('') + source.slice(all.at(-1)?.[0] ?? 0);
}

// From now on `onBacktrace` hears of the functions in each file that is loaded.
function trace(onBacktrace) {
  const parser = loadParser();
  globalThis.stackproofPassed = function passed(place, value) {
    if (timesPassed[place]++ < FIRST_CALLS || Math.random() * ONE_IN < 1) {
      onBacktrace(backtrace(passed));
    }
    return value;
  };
  const compile = Module.prototype._compile;
  Module.prototype._compile = function (source, ...rest) {
    return compile.call(this, rewrite(parser, source, 'script'), ...rest);
  };
  Module.registerHooks?.({
    load(url, context, next) {
      const loaded = next(url, context);
      return loaded.format === 'module' ? { ...loaded, source: rewrite(parser, String(loaded.source), 'module') } : loaded;
    },
  });
}

module.exports = { trace };
