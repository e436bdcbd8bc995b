"""What this checkout costs, beside release 0.1.0."""

import os
import resource
import shutil
from pathlib import Path

from cells import PYTHON
from measure import CHECKOUT, Bench, Words, row

WORKLOADS = "chain,threads,recursion,overflow,callback,fork,calls,coroutines,exceptions,syscalls,gc,lifecycle,mixed"
# Each minor version has another size, and the older ones have another format of archive.
RELEASES = [f"conda:python>=3.{minor}.1,<=3.{minor}.3" for minor in range(8, 15)]


def both(bench: Bench, words: Words) -> list[Words]:
    """The command for this checkout and for the release, each on its own matrix."""
    sides = [(bench.stackproof, CHECKOUT), (bench.release / "stackproof", bench.release)]
    return [[program, *words, "--matrix", folder / "matrix.yaml"] for program, folder in sides]


def mebibytes(folder: Path) -> float:
    """A file with several names counts once, and its holes not at all."""
    files = (os.lstat(Path(parent, name)) for parent, _, names in os.walk(folder) for name in names)
    return sum({file.st_ino: file.st_blocks for file in files}.values()) * 512 / 2**20


def processor_seconds(bench: Bench, words: Words) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    bench.run(words)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def released_workloads(bench: Bench) -> None:
    ours, theirs = both(bench, ["--cell", PYTHON, "--workload", WORKLOADS])
    what = "a cell with the release's workloads, beside the release"
    bench.compare(what, "s", "0.5 at most", lambda: (bench.run(ours), bench.run(theirs)))


def sweep(bench: Bench) -> None:
    """conda's index is fetched first, and counts for neither side."""
    cache = bench.folder / "cache"
    in_cache: Words = ["env", f"STACKPROOF_CACHE={cache}"]

    def measure(words: Words) -> tuple[float, float]:
        shutil.rmtree(cache, ignore_errors=True)
        bench.run([*in_cache, words[0], "sweep", "conda:python>=9"], allowed=(4,))
        index = mebibytes(cache)
        seconds = processor_seconds(bench, [*in_cache, *words])
        return seconds, (mebibytes(cache) - index) / bench.printed().count('"release":')

    rounds = [[measure(words) for words in both(bench, ["sweep", "--json", *RELEASES])] for _ in range(2)]
    row("a sweep's processor time, beside the release", "s", "0.333 at most", [(a[0], b[0]) for a, b in rounds])
    row("a sweep's disk for each release, beside its budget", "MiB", "1 at most", [(a[1], 10) for a, _ in rounds])


def smoke_cache(bench: Bench) -> None:
    cache = bench.folder / "cache"

    def size(words: Words) -> float:
        shutil.rmtree(cache, ignore_errors=True)
        bench.run(["env", f"STACKPROOF_CACHE={cache}", *words])
        return mebibytes(cache)

    ours, theirs = map(size, both(bench, []))
    row("the cache after the smoke profile, beside the release's", "MiB", "0.5 at most", [(ours, theirs)])


def first_compilation(bench: Bench) -> None:
    """The crates have been downloaded, for the builds that the other rows use."""
    built = bench.folder / "target"

    def seconds(source: Path) -> float:
        shutil.rmtree(built, ignore_errors=True)
        return bench.run(["cargo", "build", "--locked", "--manifest-path", source / "Cargo.toml", "--target-dir", built])

    what = "compiling for a first `./dev run`, beside the release"
    row(what, "s", "1 at most", [(seconds(CHECKOUT), seconds(bench.release))])
