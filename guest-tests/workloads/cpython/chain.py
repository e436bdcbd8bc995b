"""One thread, parked in calls through a method, a C function and a lambda."""

from __future__ import annotations

from stackproof import park, rename


class Shelf:
    def arrange(self) -> list[int]:
        return sorted([1], key=lambda item: weigh(item))


# It is renamed below, because CPython stores a name that is not ASCII at another offset.
def weigh(item: int) -> int:
    park()
    return item


def main() -> None:
    Shelf().arrange()

rename(weigh, "pèse")  # In source, this would need unicodedata.
main()
