"""Processor time in the kernel and in the vDSO, where the interpreter's registers are gone."""

import os
import time

from stackproof import churn

ZEROS = os.open("/dev/zero", os.O_RDONLY)


def read_zeros() -> None:
    os.read(ZEROS, 1 << 16)


def read_clock() -> None:
    for _ in range(40):
        time.monotonic()


def step() -> None:
    read_zeros()
    read_clock()


# musl 1.2.5 needs a SysV hash table to call the vDSO, and that of newer arm64 kernels has none.
with open("/proc/self/maps") as maps:
    places = ["kernel"] if "ld-musl-aarch64" in maps.read() else ["kernel", "vdso"]
churn(step, leaves=["read_zeros", "read_clock"], places=places)
