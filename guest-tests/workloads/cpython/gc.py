"""Collections in one function and none in another, so that the label has to come and go."""

import gc

from stackproof import churn

NUMBERS = range(50_000)


def collect() -> None:
    gc.collect()


def compute() -> int:
    return sum(NUMBERS)


def step() -> None:
    collect()
    compute()


gc.disable()  # type: ignore[attr-defined]  # mypy finds this file, not the built-in module
churn(step, leaves=["[gc]", "compute"])
