"""Starts pyinstrument with the interpreter, and writes its samples as collapsed stacks at the end."""

import atexit
import os
from collections import defaultdict

from pyinstrument import Profiler


def _frame(record: str) -> "str | None":
    """Give `name (file:line)`, or nothing for the frames that stand for a thread or a C function."""
    place, *attributes = record.split("\x01")
    function, file, first_line = place.split("\0")
    if file in ("<thread>", "<built-in>"):
        return None
    line = next((attribute[1:] for attribute in attributes if attribute.startswith("l")), first_line)
    return f"{function} ({file}:{line})"


def _write(profiler: Profiler, path: str, pid: int) -> None:
    # A forked child has a copy of the profiler.
    if os.getpid() != pid:
        return
    seconds: dict[str, float] = defaultdict(float)
    for records, elapsed in profiler.stop().frame_records:
        seconds[";".join(filter(None, map(_frame, records)))] += elapsed
    # It samples only at calls and returns, so one record can stand for many ticks.
    with open(path, "w", encoding="utf-8", errors="replace") as output:
        output.writelines(f"{stack} {round(time / profiler.interval)}\n" for stack, time in seconds.items())


# A child is not profiled. A process that replaces its program keeps its id, and still is.
if os.environ.setdefault("PROFILE_PID", str(os.getpid())) == str(os.getpid()):
    _profiler = Profiler(interval=1 / int(os.environ["PROFILE_HERTZ"]), async_mode="disabled")
    atexit.register(_write, _profiler, os.environ["PROFILE_OUTPUT"], os.getpid())
    _profiler.start()
