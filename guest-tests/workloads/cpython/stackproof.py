"""Parks or churns a thread, and tells the agent what the interpreter itself knows of it.

It imports little, because a guest is often emulated and has no compiled bytecode.
"""

from __future__ import annotations

import ctypes
import gc
import itertools
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from types import FrameType

_REPORTS = os.open(os.environ["STACKPROOF_REPORTS"], os.O_WRONLY | os.O_APPEND)
_TRACED_ROUNDS = 2
_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(32), *b'"\\')}
_thread_state = ctypes.PYFUNCTYPE(ctypes.c_size_t)(("PyThreadState_Get", ctypes.pythonapi))


def park(threads: int = 1) -> None:
    """Spin for ever. Sampling starts once `threads` threads have called this."""
    # One line takes the backtrace, reports it and spins, so every sample is of that line.
    for _ in _report_then_repeat(threads): pass  # noqa: E701  # fmt: skip


def churn(step: Callable[[], object], leaves: Sequence[str], places: Sequence[str] = ()) -> None:
    """Call `step` for ever. Samples have to show each of `leaves`, and land in each of `places`."""
    for _ in _trace_then_repeat(leaves, places):
        step()


def rename(function: Callable[..., object], name: str) -> None:
    """Give a function's frames another name, whichever of its two names a profiler reads."""
    function.__code__ = function.__code__.replace(co_name=name)
    if sys.version_info >= (3, 11):
        function.__code__ = function.__code__.replace(co_qualname=name)


def _report_then_repeat(threads: int, places: Sequence[str] = ()) -> Iterator[int]:
    threading = sys.modules.get("threading")
    pid, _, tid = os.readlink("/proc/thread-self").split("/")
    thread = {
        "name": threading.current_thread().name if threading else "MainThread",
        "pid": int(pid),
        "tid": int(tid),
        "identity": _thread_state(),
        "frames": _frames(backtrace(sys._getframe(1))),
        "probes": {"cpython.interpreter.imports_modules": id(sys.modules)},
    }
    ready = _line({"ready": {"threads": threads, "places": list(places), "thread": thread}})
    # These iterators are all C, so the write happens when this frame is already gone.
    return itertools.chain(map(os.write, [_REPORTS], [ready]), itertools.repeat(0))


def _trace_then_repeat(leaves: Sequence[str], places: Sequence[str]) -> Iterator[int]:
    """A copy of the process is traced, so that the one which is sampled runs as it always would."""
    copy = os.fork()
    if not copy:
        return _trace(leaves)
    if os.waitpid(copy, 0)[1]:
        sys.exit("the traced run failed")
    return _report_then_repeat(1, places)


def _trace(leaves: Sequence[str]) -> Iterator[int]:
    seen = set()
    # Only a workload that looks for the collector's label has made sure when it runs.
    if "[gc]" in leaves:
        gc.callbacks.append(lambda *_: seen.add((backtrace(sys._getframe(1)), True)))  # type: ignore[attr-defined]  # mypy finds our gc.py
    sys.setprofile(lambda frame, *_: seen.add((backtrace(frame), False)))
    yield from range(_TRACED_ROUNDS)
    sys.setprofile(None)
    paths = [{"frames": _frames(stack), "cut": False, "gc": collecting} for stack, collecting in list(seen)]
    report({"calls": {"paths": paths, "leaves": list(leaves)}})
    os._exit(0)


def backtrace(frame: FrameType | None) -> tuple[tuple[str, str, int], ...]:
    frames = []
    while frame:
        frames.append((frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno or 0))
        frame = frame.f_back
    return tuple(reversed(frames))


def _frames(stack: Sequence[tuple[str, str, int]]) -> list[object]:
    return [{"function": function, "file": file, "line": line} for function, file, line in stack]


def report(message: object) -> None:
    os.write(_REPORTS, _line(message))


def _line(message: object) -> bytes:
    return f"{_json(message)}\n".encode()


def _json(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_json(key)}:{_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_json, value)) + "]"
    if isinstance(value, str):
        return '"' + value.translate(_ESCAPES) + '"'
    return str(value).lower()
