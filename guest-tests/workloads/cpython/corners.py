"""One thread, parked under frames that only a rarely needed offset gets right."""

from stackproof import park

ROUNDS = 100


class Widget:
    def __init__(self, index: int) -> None:
        if index == ROUNDS:
            park()


def build() -> None:
    # From 3.13 a call that has run often pushes a frame of its own under `__init__`. The backtrace
    # leaves it out, because it never reaches its first traceable instruction.
    for index in range(ROUNDS + 1):
        Widget(index)


build()
