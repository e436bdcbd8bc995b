"""Parks or churns a thread, and tells the agent what the interpreter itself knows of it.

It imports little, because a guest is often emulated and has no compiled bytecode.
"""

from __future__ import annotations

import sys

# The workload's folder goes last, so that a workload may be named like a module that we import.
sys.path.append(sys.path.pop(0))

import _signal  # type: ignore[import-not-found]
import atexit
import ctypes
import gc
import itertools
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from types import CodeType, FrameType
    from typing import NoReturn

_REPORTS = os.open(os.environ["STACKPROOF_REPORTS"], os.O_WRONLY | os.O_APPEND)
_TRACED_ROUNDS = 2
# Under this name a workload clocks the time that belongs to none of its named functions.
REST = "[rest]"
_ESCAPES = {n: f"\\u{n if n < 128 else 0xFFFD:04x}" for n in (*range(32), *b'"\\', *range(0xD800, 0xE000))}
_thread_state = ctypes.PYFUNCTYPE(ctypes.c_size_t)(("PyThreadState_Get", ctypes.pythonapi))


def park(threads: int = 1, places: Sequence[str] = ()) -> None:
    """Spin for ever. Sampling starts once `threads` threads have called this."""
    # One line takes the backtrace, reports it and spins, so every sample is of that line.
    for _ in _report_then_repeat(threads, places): pass  # noqa: E701  # fmt: skip


def churn(
    step: Callable[[], object], leaves: Sequence[str], places: Sequence[str] = (), shares: str | None = None
) -> None:
    """Call `step` for ever. Samples have to show each of `leaves`, and land in each of `places`.

    A workload that keeps `Clocks` says in `shares` whether they are of "functions" or of "threads".
    """
    for _ in _trace_then_repeat(leaves, places, shares):
        step()


def unsupported(reason: str) -> NoReturn:
    """End a workload that needs what this build does not have."""
    report({"unsupported": reason})
    sys.exit()


def clock() -> int:
    """Give this thread's processor time, in microseconds."""
    return time.thread_time_ns() // 1000


def turns_per_millisecond(work: Callable[[int], int]) -> int:
    """Fit a loop to this machine. `work` takes a number of turns, and gives their time by `clock`."""
    turns = 100
    while True:
        # A stall of the machine makes one try longer, and never shorter.
        microseconds = min(work(turns) for _ in range(3))
        if microseconds >= 1000:
            return turns * 1000 // microseconds
        turns *= 4


def cost_of_reading_clock() -> int:
    """A function that clocks itself misses the start of its first reading and the end of its last."""
    return sorted(-clock() + clock() for _ in range(101))[50]


class Clocks:
    """Adds up the processor time of functions, each of which does the same work at every call."""

    def __init__(self, missed_in_each_call: int = 0) -> None:
        self.totals: dict[str, list[int]] = {}
        self.missed_in_each_call = missed_in_each_call

    def add(self, function: str, microseconds: int) -> int:
        if function != REST:
            microseconds += self.missed_in_each_call
        count, total, squares, shortest = self.totals.get(function, (0, 0, 0, microseconds))
        squares += microseconds * microseconds
        self.totals[function] = [count + 1, total + microseconds, squares, min(shortest, microseconds)]
        return microseconds

    def publish(self) -> None:
        # But for its quotes, the text of this dictionary is JSON, and it takes no calls to make.
        os.write(_REPORTS, f"{{'clocks':{self.totals.copy()}}}\n".replace("'", '"').encode())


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


def _trace_then_repeat(leaves: Sequence[str], places: Sequence[str], shares: str | None) -> Iterator[int]:
    """A copy of the process is traced, so that the one which is sampled runs as it always would."""
    copy = os.fork()
    if not copy:
        return _trace(leaves, shares)
    if os.waitpid(copy, 0)[1]:
        sys.exit("the traced run failed")
    return _report_then_repeat(1, places)


def _trace(leaves: Sequence[str], shares: str | None) -> Iterator[int]:
    seen = set()
    codes = set()

    def note(frame: FrameType, *_: object) -> None:
        codes.add(frame.f_code)
        seen.add((backtrace(frame), False))

    # Only a workload that looks for the collector's label has made sure when it runs.
    if "[gc]" in leaves:
        gc.callbacks.append(lambda *_: seen.add((backtrace(sys._getframe(1)), True)))  # type: ignore[attr-defined]  # mypy finds our gc.py
    sys.setprofile(note)
    yield from range(_TRACED_ROUNDS)
    sys.setprofile(None)
    paths = [{"frames": _frames(stack), "cut": False, "gc": collecting} for stack, collecting in list(seen)]
    lines = [{"function": code.co_name, "file": code.co_filename, "lines": _lines(code)} for code in list(codes)]
    report({"calls": {"paths": paths, "leaves": list(leaves), "lines": lines, "shares": shares}})
    os._exit(0)


def _lines(code: CodeType) -> list[int]:
    """Give the lines that the code's instructions have, with 0 for an instruction that has none."""
    if sys.version_info >= (3, 10):
        return sorted({code.co_firstlineno, *(line or 0 for _, _, line in code.co_lines())})
    signed_steps = (step - 256 if step > 127 else step for step in code.co_lnotab[1::2])
    return sorted(set(itertools.accumulate(signed_steps, initial=code.co_firstlineno)))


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
    return "null" if value is None else str(value).lower()


def _end(_: int, frame: FrameType | None) -> None:
    """Leave the workload as if it had ended, so that a profiler which was launched with it can write."""
    # The agent repeats its signal, because a callback or a finalizer would swallow this exception.
    if not any(os.path.dirname(file) == os.path.dirname(__file__) for _, file, _ in backtrace(frame)):
        return
    if "threading" in sys.modules:
        # The interpreter would wait for the threads that are still parked.
        vars(sys.modules["threading"])["_shutdown"] = lambda: None
    sys.exit()


if "STACKPROOF_ENDS" in os.environ:
    _signal.signal(_signal.SIGTERM, _end)
    atexit.register(_signal.signal, _signal.SIGTERM, _signal.SIG_IGN)
