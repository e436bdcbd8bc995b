"""The same work in each run, between two stops at which the agent sets hooks and reads their counts."""

import ctypes
import os

from stackproof import report

SIGSTOP = 19


def work() -> object:
    words = ["the", "quick", "brown", "fox", "jumps", "over", "the", "lazy", "dog"]
    lengths = {word.upper(): float(len(word)) / 3 for word in words}
    numbers = sorted({int(str(7**power)) % 1009 for power in range(30)}, reverse=True)
    try:
        missing = lengths["cat"]
    except KeyError as error:
        missing = hash(error.args[0]) is None
    parts = complex(1, 2) ** 2, bytearray("-".join(words), "ascii")[2:9], frozenset(numbers[:1])
    # The compiler has inlined these wherever the interpreter calls them.
    api, real, item = ctypes.pythonapi, ctypes.c_double, ctypes.py_object
    api.PyComplex_FromDoubles.restype = api.PyNumber_Divmod.restype = api.PyNumber_Absolute.restype = item
    called = [
        api.PyComplex_FromDoubles(real(1), real(2)),
        api.PyNumber_Divmod(item(2**70), item(3)),
        api.PyNumber_Absolute(item(-1.5)),
        api.PyCallable_Check(item(len)),
    ]
    return lengths, list(zip(numbers, words)), missing, parts, called


bridge = ctypes.CDLL("/stackproof/bridge.so")
bridge.reserve.restype = ctypes.c_size_t
report({"arena": bridge.reserve()})
os.kill(os.getpid(), SIGSTOP)
print(work())
os.kill(os.getpid(), SIGSTOP)
