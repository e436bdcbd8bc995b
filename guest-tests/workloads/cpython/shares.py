"""One thread that splits its processor time unevenly among functions, and clocks each of them."""

from __future__ import annotations

from stackproof import REST, Clocks, churn, clock, cost_of_reading_clock, turns_per_millisecond

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

DEPTH = 30
# Most stretches are far shorter than the time between two samples, so that a profiler's own cost
# at one sample says nothing of where the next one lands.
LAPS = 12


def shallow(turns: int) -> int:
    start = clock()
    for _ in range(turns):
        pass
    return clock() - start


def deep(turns: int) -> int:
    start = clock()
    for _ in range(turns):
        pass
    return clock() - start


def descend(depth: int, turns: int) -> int:
    return descend(depth - 1, turns) if depth else deep(turns)


def callee(turns: int) -> int:
    start = clock()
    for _ in range(turns):
        pass
    return clock() - start


def caller(own_turns: int, callee_turns: int) -> tuple[int, int]:
    start = clock()
    for _ in range(own_turns):
        pass
    return clock() - start, callee(callee_turns)


def generator(turns: int) -> Iterator[int]:
    while True:
        start = clock()
        for _ in range(turns):
            pass
        yield clock() - start


def in_c(numbers: int) -> int:
    start = clock()
    sum(range(numbers))
    return clock() - start


TURNS = turns_per_millisecond(shallow)
NUMBERS = turns_per_millisecond(in_c)
resumed = generator(TURNS * 4 // 10)
clocks = Clocks(missed_in_each_call=cost_of_reading_clock())


def step() -> None:
    start = clock()
    clocked = clocks.add("in_c", in_c(NUMBERS * 9))
    for _ in range(LAPS):
        clocked += clocks.add("shallow", shallow(TURNS * 13 // 10))
        clocked += clocks.add("deep", descend(DEPTH, TURNS * 6 // 10))
        own, inner = caller(TURNS * 3 // 10, TURNS * 9 // 10)
        clocked += clocks.add("caller", own) + clocks.add("callee", inner)
        clocked += clocks.add("generator", next(resumed))
    clocks.publish()
    clocks.add(REST, clock() - start - clocked)


churn(step, leaves=["in_c", "shallow", "deep", "callee", "generator"], shares="functions")
