"""One thread, parked in calls through a method, a C function and a lambda."""

from __future__ import annotations

from stackproof import park


class Shelf:
    def arrange(self) -> list[int]:
        return sorted([1], key=lambda item: pèse(item))


# CPython stores a name that is not ASCII at another offset.
def pèse(item: int) -> int:
    park()
    return item


def main() -> None:
    Shelf().arrange()


main()
