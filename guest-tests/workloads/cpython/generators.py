"""One thread, parked under generators, a coroutine and an asynchronous generator."""

from __future__ import annotations

from stackproof import park

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Generator, Iterator


def produce() -> Iterator[int]:
    yield 1
    park()


def relay() -> Iterator[int]:
    yield from produce()


class Pause:
    def __await__(self) -> Generator[None, None, None]:
        yield
        sum(number for number in relay())


async def ticks() -> AsyncIterator[int]:
    yield 1
    await Pause()


async def listen() -> None:
    async for _ in ticks():
        pass


# Each of them has left the stack and come back to it before the thread parks.
for _ in listen().__await__():
    pass
