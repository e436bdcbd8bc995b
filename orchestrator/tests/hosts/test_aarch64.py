"""An aarch64 host, with a stackproof that this machine has cross-built."""

import os
import unittest
from pathlib import Path

from checkout import CHECKOUT, STACKPROOF, TARGET, run
from vm import HOME, Host

TRIPLE = "aarch64-unknown-linux-gnu"
RUBY = "--cell debian-trixie/ruby3.3/aarch64/qemu-6.12 --workload chain"
PYTHON = "usr/bin/python3.13"


def cross_build():
    """`./dev setup` has added the target to Rust, or has installed a Rust that has it."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    rustc = data / "stackproof/rust/bin/rustc"
    variables = {"CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER": "aarch64-linux-gnu-gcc", "CARGO_INCREMENTAL": 0}
    if rustc.exists():
        variables["RUSTC"] = rustc
    folder = TARGET / "cross"
    run("cargo", "build", "--locked", "--target", TRIPLE, "--target-dir", folder, cwd=CHECKOUT, env=variables)
    return folder / TRIPLE / "debug/stackproof"


class Aarch64(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        program = cross_build()
        cls.host = host = Host("aarch64", "qemu-system-arm python3")
        cls.addClassCleanup(host.close)
        host.add(program, "usr/local/bin/stackproof")
        host.add(CHECKOUT / "guest-tests/captures", f"{HOME}/captures")
        host.warm(f"update {RUBY}")
        host.warm(RUBY)
        host.boot()
        host.as_root("chmod a+rw /dev/kvm")

    def test_inspect_gives_the_same_facts_as_on_this_machine(self):
        here = run(STACKPROOF, "inspect", PYTHON, cwd=self.host.root)
        self.assertIn("cpython.", here)
        self.assertEqual(self.host.as_user(f"cd / && stackproof inspect {PYTHON}"), here)

    def test_the_captures_of_both_architectures_replay(self):
        replayed = self.host.as_user("stackproof replay captures")
        self.assertIn("pass    musl/ruby3.3-stripped/aarch64/", replayed)
        self.assertIn("pass    native/mingw-O2/x86_64/", replayed)

    def test_a_cell_runs_under_kvm(self):
        self.host.as_user(f"stackproof --offline --accel kvm {RUBY}")
        cell = self.host.only_cell()
        self.assertEqual([cell["verdict"], cell["accelerator"]], ["pass", "kvm"])
