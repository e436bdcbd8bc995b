"""Parks a thread, and tells the agent what the interpreter itself knows of it.

It imports little, because a guest is often emulated and has no compiled bytecode.
"""

from __future__ import annotations

import ctypes
import itertools
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType

_REPORTS = os.open(os.environ["STACKPROOF_REPORTS"], os.O_WRONLY | os.O_APPEND)
_thread_state = ctypes.PYFUNCTYPE(ctypes.c_size_t)(("PyThreadState_Get", ctypes.pythonapi))


def park(threads: int = 1) -> None:
    """Spin for ever. Sampling starts once `threads` threads have called this."""
    # One line takes the backtrace, reports it and spins, so every sample is of that line.
    for _ in _report_then_repeat(threads): pass  # noqa: E701  # fmt: skip


def _report_then_repeat(threads: int) -> Iterator[int]:
    threading = sys.modules.get("threading")
    truth = {
        "name": threading.current_thread().name if threading else "MainThread",
        "tid": int(os.path.basename(os.readlink("/proc/thread-self"))),
        "identity": _thread_state(),
        "frames": _backtrace(sys._getframe(1)),
        "probes": {"cpython.interpreter.imports_modules": id(sys.modules)},
    }
    report = _json({"threads": threads, "truth": truth}) + "\n"
    # These iterators are all C, so the write happens when this frame is already gone.
    return itertools.chain(map(os.write, [_REPORTS], [report.encode()]), itertools.repeat(0))


def _backtrace(frame: FrameType | None) -> list[object]:
    frames: list[object] = []
    while frame:
        code = frame.f_code
        frames.append({"function": code.co_name, "file": code.co_filename, "line": frame.f_lineno or 0})
        frame = frame.f_back
    return frames[::-1]


def _json(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_json(key)}:{_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_json, value)) + "]"
    if isinstance(value, str):
        return '"' + value.translate({code: f"\\u{code:04x}" for code in (*range(32), *b'"\\')}) + '"'
    return str(value)
