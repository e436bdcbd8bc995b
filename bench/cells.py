"""What a run of cells costs."""

import json
import re

from measure import CACHE, Bench, row

PYTHON = "debian-trixie/python3.13/x86_64/qemu-6.12"
# virtme-ng needs 9p, which the cloud kernel lacks.
GENERIC = """
version: 1
kernels: { generic: { debian: trixie, flavour: generic } }
distros:
  trixie:
    debian: trixie
    builds:
      python: { runtime: cpython, packages: [python3.13], command: python3.13, arch: x86_64, kernels: generic }
"""


def warm_cell(bench: Bench) -> None:
    (bench.folder / "matrix.yaml").write_text(GENERIC)
    cell = [str(bench.stackproof), "--workload", "chain"]
    bench.run(cell)
    lock = (bench.folder / "results/matrix.lock").read_text()
    for digest in re.findall(r"- linux-\S+ \S+ (\w+)", lock):
        bench.run(["dpkg-deb", "--extract", CACHE / "debs" / digest / "package.deb", "kernel"])
    result = bench.results()["cells"][0]
    release, kernel = result["kernel_release"], bench.folder / "kernel"
    (kernel / "lib").symlink_to("usr/lib")
    bench.run(["depmod", "--basedir", kernel, release])
    virtme = ["timeout", "300", str(bench.tools / "vng"), "--verbose", "--force-9p", "--qemu-opts=-nic none"]
    virtme += ["--disable-kvm"] * (result["accelerator"] == "tcg")
    virtme += ["-r", f"{kernel}/boot/vmlinuz-{release}", "--", "/usr/bin/python3 -c 'print(6 * 7, 6 * 7)'"]

    def pair() -> tuple[float, float]:
        # It exits 255 after it has printed the answer.
        times = bench.run(cell), bench.run(virtme, allowed=(0, 255))
        if "42 42" not in bench.printed():
            raise SystemExit(bench.printed())
        return times

    bench.compare("a warm cell with one workload, beside virtme-ng", "s", "0.2 at most", pair)


def guest_ready(bench: Bench) -> None:
    def seconds(flags: str) -> float:
        bench.run(bench.own(f"--workload chain {flags}"))
        return float(bench.results()["cells"][0]["start"]["seconds"])

    for arch in ("x86_64", "aarch64"):
        cell = f"--cell {PYTHON.replace('x86_64', arch)}"
        pairs = [(seconds(cell), seconds(f"{cell} --cold-boot")) for _ in range(bench.rounds + 1)]
        row(f"an {arch} guest ready, beside a cold boot", "s", "0.2 at most", pairs[1:])


def running_daemon(bench: Bench) -> None:
    """The profiler fails `chain`, whose names are not ASCII, and that takes no more time than a pass."""
    cell = f"--cell {PYTHON} --profiler otel --workload chain"

    def pair() -> tuple[float, float]:
        warm, cold = (bench.run(bench.own(f"{cell} {flag}"), allowed=(0, 1)) for flag in ("", "--cold-boot"))
        return warm, cold

    bench.compare("a warm cell with `otel`, beside the same with `--cold-boot`", "s", "0.333 at most", pair)


def reuse(bench: Bench) -> None:
    cell = f"--cell {PYTHON}"
    bench.compare(
        "a cell with `--reuse`, beside the same without",
        "s",
        "0.1 at most",
        lambda: (bench.run(bench.own(f"{cell} --reuse")), bench.run(bench.own(cell))),
    )


def two_jobs(bench: Bench) -> None:
    cells = "--workload chain,threads --cell debian-bookworm/*,debian-bullseye/*"
    bench.compare(
        "8 warm cells at `-j 1`, beside `-j 2`",
        "s",
        "1.7 at least",
        lambda: (bench.run(bench.own(f"{cells} -j 1")), bench.run(bench.own(f"{cells} -j 2"))),
    )


def memory(bench: Bench) -> None:
    cells = "--workload chain --cell debian-trixie/*/x86_64/qemu-6.12,conda/python3.14*/x86_64/*"
    pairs = [(bench.peak_mebibytes(bench.own(cells)), 200.0) for _ in range(2)]
    row("the orchestrator's peak on 8 cells with DWARF, beside its budget", "MiB", "1 at most", pairs)


def scale(bench: Bench) -> None:
    """Planning is `list`. What is reported is one real cell's result, under each planned name."""
    bench.run(bench.own(f"--cell {PYTHON} --workload chain,threads"))
    results = bench.results()
    [cell] = results["cells"]
    for count in (200, 2000):
        (bench.folder / str(count)).mkdir()
        names = [f"python{number}" for number in range(count)]
        build = {"runtime": "cpython", "packages": "python3", "command": "python3", "arch": "x86_64"}
        distro = {"debian": "trixie", "kernels": "6.12", "builds": {name: build for name in names}}
        matrix = {"version": 1, "kernels": {"6.12": {"debian": "trixie"}}, "distros": {"debian-trixie": distro}}
        (bench.folder / f"{count}/matrix.yaml").write_text(json.dumps(matrix, indent=1))
        results["selected"] = [PYTHON.replace("python3.13", name) for name in names]
        results["cells"] = [{**cell, "build": name, "id": id} for name, id in zip(names, results["selected"])]
        (bench.folder / f"{count}/results.json").write_text(json.dumps(results))

    def commands(count: int) -> list[list[str]]:
        both = [f"list --matrix {count}/matrix.yaml", f"report {count}"]
        return [[str(bench.stackproof), *words.split()] for words in both]

    for unit, join, measure in (("s", sum, bench.run), ("MiB", max, bench.peak_mebibytes)):
        sizes = [[join(map(measure, commands(count))) for count in (2000, 200)] for _ in range(bench.rounds)]
        row("planning and reporting 2,000 cells, beside 200", unit, "12 at most", [(a, b) for a, b in sizes])
