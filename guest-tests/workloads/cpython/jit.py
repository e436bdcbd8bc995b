"""One thread, parked in code that CPython's JIT compiled."""

import os
import sys

from stackproof import park, unsupported

jit = getattr(sys, "_jit", None)
if not (jit and jit.is_available()) or (os.environ.get("PYTHON_JIT") == "1" and not jit.is_enabled()):
    unsupported("this interpreter has no JIT that can be turned on")
# The JIT can be turned on only at the start. It stays off under `-X perf`.
if not jit.is_enabled():
    os.execve("/proc/self/exe", [sys.executable, *sys.orig_argv[1:]], {**os.environ, "PYTHON_JIT": "1"})


def main() -> None:
    for _ in range(10_000):
        pass
    park(places=["jit"])


main()
