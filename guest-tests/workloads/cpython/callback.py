"""C that calls back into Python: libc through ctypes, a builtin, and the slots of a type."""

import ctypes

from stackproof import park, rename


class Lazy:
    def __init__(self) -> None:
        self.value = self.missing

    def __getattr__(self, name: str) -> None:
        list(map(read, [name]))


# It is renamed below, to a name that CPython stores in two bytes a letter.
def read(name: str) -> None:
    park()


def compare(left: int, right: int) -> int:
    Lazy()
    return 0


def main() -> None:
    comparison = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    size = ctypes.c_size_t
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), size(2), size(4), comparison)

rename(read, "読む")
main()
