"""Runs commands, and prints a row of the table."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

CHECKOUT = Path(__file__).resolve().parent.parent
_CACHES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("STACKPROOF_CACHE") or _CACHES / "stackproof")

Words = Sequence[str | Path]


@dataclass
class Bench:
    stackproof: Path
    tools: Path
    release: Path
    folder: Path
    rounds: int

    def run(self, words: Words, allowed: Sequence[int] = (0,)) -> float:
        """Give the seconds that it took."""
        # Freeing the last command's output is not this one's time, and objdump's is large.
        (self.folder / "log").unlink(missing_ok=True)
        start = time.perf_counter()
        with self.start(words) as process:
            code = process.wait()
        if code not in allowed:
            raise SystemExit(f"{words} exited {code}:\n{self.printed()[-4000:]}")
        return time.perf_counter() - start

    def start(self, words: Words, log: str = "log") -> subprocess.Popen[bytes]:
        with (self.folder / log).open("wb") as file:
            return subprocess.Popen(words, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=file, stderr=file)

    def printed(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def own(self, flags: str) -> Words:
        """A command line on the project's matrix."""
        return [self.stackproof, *flags.split(), "--matrix", CHECKOUT / "matrix.yaml"]

    def results(self) -> Any:
        return json.loads((self.folder / "results/results.json").read_text())

    def peak_mebibytes(self, words: Words) -> float:
        """Of the process alone. What `wait` reports would count QEMU too."""
        peak = 0
        with self.start(words) as process:
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text().split()
                peak = int(status[status.index("VmHWM:") + 1]) if "VmHWM:" in status else peak
                time.sleep(0.002)
        if process.returncode:
            raise SystemExit(self.printed())
        return peak / 1024

    def compare(self, what: str, unit: str, target: str, pair: Callable[[], tuple[float, float]]) -> None:
        """The first round only warms the caches."""
        pairs = [pair() for _ in range(self.rounds + 1)][1:]
        row(what, unit, target, pairs)


def row(what: str, unit: str, target: str, pairs: Sequence[tuple[float, float]]) -> None:
    ours, theirs = (median(side) for side in zip(*pairs))
    ratios = [ours / theirs for ours, theirs in pairs]
    spread = f"{median(ratios):.3g} ({min(ratios):.3g} to {max(ratios):.3g})"
    print(f"| {what} | {_rounded(ours)} {unit} | {_rounded(theirs)} {unit} | {spread} | {target} |", flush=True)


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
