"""What the profiler costs on this host, with no guest."""

import ctypes
import os
import platform
import re
import signal
import time
from pathlib import Path

from measure import CACHE, CHECKOUT, Bench, Words, row

HERTZ, SECONDS, DEPTH = 99, 4, 30
# Both profilers have started by then, so that only sampling is measured.
SETTLE = 1.5
PYTHON = f"def f(n):\n    while not n: pass\n    f(n - 1)\nf({DEPTH - 2})"
RUBY = f"def f(n); nil while n == 0; f(n - 1); end; f({DEPTH - 2})"
# Forgetting the modules makes each round load them again, as new code.
IMPORTS = f"""
import runpy, sys
loaded = set(sys.modules)
while True:
    runpy.run_path({str(CHECKOUT / "guest-tests/programs/imports/main.py")!r})
    for name in set(sys.modules) - loaded:
        del sys.modules[name]
"""


def inspect(bench: Bench) -> None:
    bench.run(bench.own("--cell debian-trixie/python3.13/x86_64/* --backend static"))
    lock = (bench.folder / "results/matrix.lock").read_text()
    [digest] = re.findall(r"- python3.13-minimal \S+ (\w+)", lock)
    bench.run(["dpkg-deb", "--extract", CACHE / "debs" / digest / "package.deb", "python"])
    file = "python/usr/bin/python3.13"
    bench.compare(
        "`inspect` of Debian's stripped CPython 3.13, beside `objdump -d`",
        "s",
        "0.02 at most",
        lambda: (bench.run([bench.stackproof, "inspect", file]), bench.run(["objdump", "-d", file])),
    )


def sampler(bench: Bench) -> None:
    """rbspy needs an interpreter with symbols, so the Ruby is conda-forge's."""
    statistics = _count_ebpf_time()
    python = ["/usr/bin/python3", "-c"]
    flags_of = {
        "py-spy": "--format raw --output out",
        "rbspy": "--format collapsed --silent --file out --raw-file raw",
    }
    comparisons: list[tuple[str, str, Words]] = [
        ("a deep stack", "py-spy", [*python, PYTHON]),
        ("imports", "py-spy", [*python, IMPORTS]),
        ("a deep stack", "rbspy", [bench.tools / "ruby", "-e", RUBY]),
    ]
    for what, name, workload in comparisons:
        with bench.start(workload, "workload") as process:
            time.sleep(1)
            target = ["record", "--pid", str(process.pid)]
            ours: Words = [bench.stackproof, *target, "--hertz", str(HERTZ), "--output", "out"]
            theirs: Words = [bench.tools / name, *target, "--rate", str(HERTZ), *flags_of[name].split()]
            try:
                pairs = [(_cost(bench, ours), _cost(bench, theirs)) for _ in range(bench.rounds)]
            finally:
                process.kill()
        row(f"processor time for a sample of {what}, beside {name}", "µs", "0.1 at most", pairs)
        shares = [(cost * HERTZ / 1000, 1000.0) for cost, _ in pairs]
        row("the same for a second of that workload", "ms", "0.01 at most", shares)
    os.close(statistics)


def _cost(bench: Bench, words: Words) -> float:
    """Microseconds for each sample, of the profiler's threads and of its eBPF programs."""
    with bench.start(words) as process:
        time.sleep(SETTLE)
        before = _nanoseconds(process.pid)
        time.sleep(SECONDS)
        spent = _nanoseconds(process.pid) - before
        process.send_signal(signal.SIGINT)
    samples = sum(int(line.split()[-1]) for line in (bench.folder / "out").read_text().splitlines())
    if samples < 0.95 * HERTZ * SECONDS or "walker in Rust" in bench.printed():
        raise SystemExit(f"{words} took {samples} samples:\n{bench.printed()}")
    return spent / 1000 / (HERTZ * SECONDS)


def _nanoseconds(pid: int) -> int:
    process = Path(f"/proc/{pid}")
    threads = sum(int(file.read_text().split()[0]) for file in process.glob("task/*/schedstat"))
    programs: dict[str, str] = {}
    for file in process.glob("fdinfo/*"):
        try:
            programs.update(re.findall(r"prog_id:\s+(\d+)\nrun_time_ns:\s+(\d+)", file.read_text()))
        except FileNotFoundError:
            continue
    return threads + sum(int(spent) for spent in programs.values())


def _count_ebpf_time() -> int:
    """The kernel counts until the descriptor that this gives is closed."""
    bpf, enable_stats = {"x86_64": 321, "aarch64": 280}[platform.machine()], 32
    descriptor: int = ctypes.CDLL(None).syscall(bpf, enable_stats, ctypes.byref(ctypes.c_uint32(0)), 4)
    if descriptor < 0:
        raise SystemExit("the sampler's benchmark needs root")
    return descriptor
