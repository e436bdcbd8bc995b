"""Python calls C, which calls Python, twice over. Only native unwinding sees the C."""

import ctypes
import sys

from stackproof import backtrace, park, report

bridge = ctypes.PyDLL("/stackproof/bridge.so")
bridge.callers.restype = ctypes.c_char_p
Callback = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.c_size_t)


def crossed() -> None:
    """Say that the bridge's functions lie just outside the caller."""
    depth = len(backtrace(sys._getframe(1))) - 1
    report({"crossing": {"depth": depth, "functions": bridge.callers().decode().split()}})


def inner(_: int) -> None:
    crossed()
    park()


def again() -> None:
    bridge.cross(Callback(inner))


def outer(_: int) -> None:
    crossed()
    again()


def main() -> None:
    bridge.cross(Callback(outer))


main()
