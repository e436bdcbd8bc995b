"""Three threads that work and sleep by turns, each for another share of the processors' time."""

from __future__ import annotations

import _thread
import sys
import time

from stackproof import REST, Clocks, churn, clock, turns_per_millisecond

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

clocks = Clocks()
started: list[int] = []


def spin(turns: int) -> int:
    start = clock()
    for _ in range(turns):
        pass
    return clock() - start


TURNS = turns_per_millisecond(spin)


def toil(name: str, working: int, sleeping: int) -> None:
    """Work and sleep for so many milliseconds each. All the thread's time counts for `name`."""
    last = clock()
    while True:
        spin(TURNS * working)
        time.sleep(sleeping / 1000)
        now = clock()
        clocks.add(name, now - last)
        last = now


def busy() -> None:
    toil("busy", 4, 1)


def steady() -> None:
    toil("steady", 3, 6)


def idle() -> None:
    toil("idle", 2, 20)


def start(work: Callable[[], None]) -> int:
    tracer = sys.getprofile()

    def life() -> None:
        sys.setprofile(tracer)
        work()

    return _thread.start_new_thread(life, ())


def step() -> None:
    if not started:
        started.extend([start(busy), start(steady), start(idle)])
    before = clock()
    # The tracer has to see each thread go round.
    while len(clocks.totals) < len(started):
        time.sleep(0.01)
    time.sleep(0.05)
    clocks.publish()
    clocks.add(REST, clock() - before)


churn(step, leaves=["busy", "steady", "idle"], shares="threads")
