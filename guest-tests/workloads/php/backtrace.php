<?php
// Turns PHP's own backtrace, which is a list of calls, into frames.

namespace Stackproof;

/** The code of a file or of an `eval` has no name, and is known by what started it. */
const STARTS_CODE = ['include', 'include_once', 'require', 'require_once', 'eval'];

/** The frames of the function that called this one's caller, outermost first. */
function backtrace(): array
{
    $calls = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS);
    $frames = [];
    // PHP itself calls some functions, as at its end, and no script is below those.
    $outermost = count($calls) - (isset(end($calls)['file']) ? 1 : 2);
    for ($index = $outermost; $index > 0; $index--) {
        $frame = [
            'function' => name_of($calls[$index + 1] ?? ['function' => 'require']),
            'file' => $calls[$index]['file'] ?? null,
            'line' => $calls[$index]['line'] ?? 0,
        ];
        // PHP shows a file that is still being read as if it ran, at the place of its `require`.
        if ($frame !== ['function' => '{main}'] + (end($frames) ?: [])) {
            $frames[] = $frame;
        }
    }
    return $frames;
}

function name_of(array $call): string
{
    if (isset($call['class'])) {
        // An anonymous class has its place and a number after a zero.
        return explode("\0", $call['class'])[0] . "::{$call['function']}";
    }
    return in_array($call['function'], STARTS_CODE) ? '{main}' : $call['function'];
}
