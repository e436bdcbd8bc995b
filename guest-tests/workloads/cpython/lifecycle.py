"""Threads that start and end while they are sampled."""

from __future__ import annotations

import _thread
import sys
import time

from stackproof import churn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def load(turns: int) -> None:
    for _ in range(turns):
        pass


def store(turns: int) -> None:
    for _ in range(turns):
        pass


def within_a_second(turns: int) -> int:
    """On a slow build, the first thread would otherwise outlast the sampling."""
    start = time.process_time()
    load(turns // 100)
    return int(turns / max(100 * (time.process_time() - start), 1))


# Long beside a thread's start and end, during which it has no thread state.
TURNS = within_a_second(1_500_000)


def live(work: Callable[[int], None]) -> None:
    ended, tracer = _thread.allocate_lock(), sys.getprofile()

    def life() -> None:
        sys.setprofile(tracer)
        work(1 if tracer else TURNS)
        ended.release()

    ended.acquire()
    _thread.start_new_thread(life, ())
    ended.acquire()


def step() -> None:
    live(load)
    live(store)


churn(step, leaves=["load", "store"])
