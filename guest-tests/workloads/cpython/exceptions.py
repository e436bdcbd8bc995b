"""Exceptions that unwind through handlers, `finally` clauses and a context manager."""

from stackproof import churn


class Guard:
    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        release()


def release() -> None:
    for _ in range(5):
        pass


def fail() -> None:
    raise KeyError("missing")


def translate() -> None:
    try:
        with Guard():
            fail()
    except KeyError as error:
        raise ValueError("bad") from error
    finally:
        release()


def recover() -> None:
    for _ in range(5):
        pass


def step() -> None:
    try:
        translate()
    except ValueError:
        recover()


churn(step, leaves=["fail", "release", "recover"])
