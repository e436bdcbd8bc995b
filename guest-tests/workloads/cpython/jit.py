"""One thread, parked in code that CPython's JIT compiled."""

import os
import sys

from stackproof import park, unsupported

jit = getattr(sys, "_jit", None)
if not (jit and jit.is_available()):
    unsupported("this build has no JIT that can be asked for")
# The JIT can be turned on only at the start.
if not jit.is_enabled():
    os.execve("/proc/self/exe", [sys.executable, __file__], {**os.environ, "PYTHON_JIT": "1"})


def main() -> None:
    for _ in range(10_000):
        pass
    park(places=["jit"])


main()
