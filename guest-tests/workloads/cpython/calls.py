"""Short calls that never stop, so that samples land while frames come and go."""

from stackproof import churn


class Token:
    def __init__(self, width: int) -> None:
        self.width = measure(width)

    @property
    def doubled(self) -> int:
        return scale(self.width)


def measure(width: int) -> int:
    while width < 20:
        width += 1
    return width


def scale(width: int) -> int:
    return sum([width for _ in range(10)])


def fibonacci(index: int) -> int:
    return index if index < 2 else fibonacci(index - 1) + fibonacci(index - 2)


def step() -> int:
    return Token(0).doubled + fibonacci(4)


churn(step, leaves=["measure", "scale", "fibonacci"], places=["eval-loop"])
