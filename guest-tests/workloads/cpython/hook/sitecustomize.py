"""Gives the truth of an unmodified program, which loads this file by its name as it starts.

The protocol is described in `src/agent/program/reports.rs`. Only modules that are part of the
interpreter are imported, so that the program's own imports are as they would be.
"""

import _signal  # type: ignore[import-not-found]
import _thread
import atexit
import os
import sys

# These are bound now, because a library such as gevent replaces them in their modules.
from os import close, getpid, write
from time import sleep, thread_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType

_FOLDER = os.path.dirname(__file__)
_traced_calls: "set[tuple[object, ...]]" = set()


def _report(*fields: object) -> None:
    # The file is opened each time, since a server may close every descriptor that it was given.
    reports = os.open(f"{_FOLDER}/reports", os.O_WRONLY | os.O_APPEND)
    write(reports, ("\x1f".join(map(str, fields)) + "\x1e").encode(errors="surrogateescape"))
    close(reports)


def _wait_at(gate: str) -> None:
    while os.access(f"{_FOLDER}/{gate}", os.F_OK):
        sleep(0.02)


# Each of these is one line, so that every sample of a hold has the same stack.
def stackproof_hold(end: float) -> None: all(map(end.__gt__, iter(thread_time, None)))  # fmt: skip
def _on_signal(*_: object) -> None: stackproof_hold(_report_hold(sys._getframe()))  # fmt: skip


def _report_hold(frame: "FrameType | None") -> float:
    """Report the backtrace that the hold will have, and give the time at which it ends."""
    hold = stackproof_hold.__code__
    fields = [hold.co_name, hold.co_filename, hold.co_firstlineno]
    while frame:
        fields += frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno or 0
        frame = frame.f_back
    # `threading.enumerate` takes a lock, which the interrupted code may hold.
    threads = list(getattr(sys.modules.get("threading"), "_active", {}).values())
    tids = [getattr(thread, "_native_id", None) or getpid() for thread in threads]
    _report("held", getpid(), ",".join(map(str, tids)), *fields)
    return thread_time() + float(os.readlink(f"{_FOLDER}/hold-seconds"))


def _trace(frame: "FrameType", event: str, _: object) -> None:
    if event != "call":
        return
    callee = frame.f_code
    caller = frame.f_back
    call: tuple[object, ...] = ("", "", 0)
    if caller and caller.f_code.co_filename != __file__:
        call = (caller.f_code.co_name, caller.f_code.co_filename, caller.f_lineno or 0)
    call += (callee.co_name, callee.co_filename)
    if call not in _traced_calls:
        _traced_calls.add(call)
        _report("call", *call)


def _tracing_its_thread(start_thread: "Callable[..., object]") -> "Callable[..., object]":
    def start(function: "Callable[..., object]", *arguments: object, **options: object) -> object:
        def run(*arguments: object, **options: object) -> object:
            sys.setprofile(_trace)
            return function(*arguments, **options)

        return start_thread(run, *arguments, **options)

    return start


def _start_tracing() -> None:
    for name in ("start_new_thread", "start_joinable_thread"):
        if hasattr(_thread, name):
            setattr(_thread, name, _tracing_its_thread(getattr(_thread, name)))
    frame = sys._getframe().f_back
    while frame:
        _trace(frame, "call", None)
        frame = frame.f_back
    sys.setprofile(_trace)


def _at_exit() -> None:
    # The program is the leader of its group, and the agent is the guest's init.
    if os.getpgrp() == getpid() and os.getppid() == 1:
        _report("ended")
        _wait_at("end-gate")


def _end(*_: object) -> None:
    """Leave the program as if it had ended, so that a profiler which was launched with it can write."""
    if "threading" in sys.modules:
        # The interpreter would wait for the program's other threads.
        vars(sys.modules["threading"])["_shutdown"] = lambda: None
    # The agent repeats its signal, which must not cut short a profiler that is writing.
    atexit.register(_signal.signal, _signal.SIGTERM, _signal.SIG_IGN)
    sys.exit()


def _load_hidden_namesake() -> None:
    """Load the module of this name that the build or the program has, which this file has hidden."""
    sys.path.remove(_FOLDER)
    hook = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
        sys.modules[__name__] = hook


_signal.signal(_signal.SIGURG, _on_signal)
if "STACKPROOF_ENDS" in os.environ:
    _signal.signal(_signal.SIGTERM, _end)
atexit.register(_at_exit)
if os.access(f"{_FOLDER}/trace", os.F_OK):
    _start_tracing()
_load_hidden_namesake()
_report("started")
_wait_at("start-gate")
