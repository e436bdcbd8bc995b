"""Threads that start and end while they are sampled."""

from __future__ import annotations

import _thread
import sys
import time

from stackproof import churn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Long beside a thread's start and end, during which it has no thread state.
LIFE_SECONDS = 0.08


def load() -> None:
    while time.thread_time() < LIFE_SECONDS:
        sum(range(500))


def store() -> None:
    while time.thread_time() < LIFE_SECONDS:
        max(range(500))


def live(work: Callable[[], None]) -> None:
    ended, tracer = _thread.allocate_lock(), sys.getprofile()

    def life() -> None:
        sys.setprofile(tracer)
        work()
        ended.release()

    ended.acquire()
    _thread.start_new_thread(life, ())
    ended.acquire()


def step() -> None:
    live(load)
    live(store)


churn(step, leaves=["load", "store"])
