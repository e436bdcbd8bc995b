// V8's own backtrace, in the form in which the agent takes it.
'use strict';

// The frames outside `inner`, outermost first. Profilers give a built-in function no frame of V8's.
function backtrace(inner) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, sites) => sites, stackTraceLimit: Infinity });
  const holder = {};
  Error.captureStackTrace(holder, inner);
  const sites = holder.stack.filter((site) => site.getFileName() && !site.isAsync());
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return sites.reverse().map((site) => ({
    function: site.getFunctionName() || '(anonymous)',
    file: site.getFileName().replace(/^file:\/\//, ''),
    line: site.getLineNumber(),
  }));
}

function isOfNode(frame) {
  return frame?.file.startsWith('node:');
}

module.exports = { backtrace, isOfNode };
