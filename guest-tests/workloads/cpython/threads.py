"""Four named threads, each parked on another chain of calls."""

import threading

from stackproof import park

THREADS = 4


def fetch() -> None:
    park(THREADS)


def descend(depth: int) -> None:
    if depth:
        descend(depth - 1)
    else:
        park(THREADS)


class Writer:
    def drain(self) -> None:
        self.flush()

    def flush(self) -> None:
        park(THREADS)


def main() -> None:
    threading.Thread(name="fetcher", target=fetch).start()
    threading.Thread(name="parser", target=descend, args=(2,)).start()
    threading.Thread(name="writer", target=Writer().drain).start()
    park(THREADS)


main()
