"""Prints stackproof's speed as ratios. Each pair is measured in turn, in this one run."""

import argparse
import tempfile
from pathlib import Path

import cells
import host
import release
from measure import Bench

GROUPS = {
    "cell": cells.warm_cell,
    "ready": cells.guest_ready,
    "otel": cells.running_daemon,
    "reuse": cells.reuse,
    "workloads": release.released_workloads,
    "sweep": release.sweep,
    "cache": release.smoke_cache,
    "compile": release.first_compilation,
    "jobs": cells.two_jobs,
    "memory": cells.memory,
    "inspect": host.inspect,
    "sampler": host.sampler,
    "scale": cells.scale,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--stackproof", type=Path, required=True)
    parser.add_argument("--tools", type=Path, required=True, help="where ./dev installs other programs")
    parser.add_argument("--release", type=Path, required=True, help="the source and the binary of release 0.1.0")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=GROUPS, nargs="+", default=list(GROUPS))
    args = parser.parse_args()
    print("| what | ours | beside | ratio: median (least to most) | target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args.stackproof.resolve(), args.tools, args.release, Path(folder), args.rounds)
        for name in args.only:
            GROUPS[name](bench)


main()
