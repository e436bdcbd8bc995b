"""Generators and coroutines, whose frames leave the stack and return to it."""

from __future__ import annotations

from stackproof import churn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Generator, Iterator


def count() -> Iterator[int]:
    for number in range(8):
        yield number * number


def relay() -> Iterator[int]:
    yield from count()


class Pause:
    def __await__(self) -> Generator[None, None, None]:
        yield


async def ticks() -> AsyncIterator[int]:
    for tick in range(4):
        await Pause()
        yield tick


async def listen() -> None:
    async for _ in ticks():
        pass


def step() -> None:
    sum(number + 1 for number in relay())
    for _ in listen().__await__():
        pass


churn(step, leaves=["count", "<genexpr>", "ticks", "__await__"])
