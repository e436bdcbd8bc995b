"""A forked child, parked beside its parent on another chain of calls."""

import os

from stackproof import park


def serve() -> None:
    park(threads=2)


def supervise() -> None:
    park(threads=2)


def main() -> None:
    if os.fork():
        supervise()
    else:
        serve()


main()
