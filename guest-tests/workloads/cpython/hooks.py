"""The same work in each run, between two stops at which the agent sets hooks and reads their counts."""

import ctypes
import os

from stackproof import report

SIGSTOP = 19


def work() -> object:
    words = "the quick brown fox jumps over the lazy dog".split()
    lengths = {word.upper(): float(len(word)) / 3 for word in words}
    numbers = sorted({int(str(7**power)) % 1009 for power in range(30)}, reverse=True)
    try:
        missing = lengths["cat"]
    except KeyError as error:
        missing = hash(error.args[0]) is None
    parts = divmod(2**70, 3), complex(1, 2) ** 2, bytearray("-".join(words), "ascii")[2:9], frozenset(numbers[:1])
    return lengths, list(zip(numbers, words)), missing, parts, abs(-1.5), any(map(callable, words)), id(None) > 0


bridge = ctypes.CDLL("/stackproof/bridge.so")
bridge.reserve.restype = ctypes.c_size_t
report({"arena": bridge.reserve()})
os.kill(os.getpid(), SIGSTOP)
print(work())
os.kill(os.getpid(), SIGSTOP)
