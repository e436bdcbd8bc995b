"""The checkout that is being tested, and the commands that the rehearsals run on this machine."""

import json
import os
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[3]
TARGET = CHECKOUT / os.environ.get("CARGO_TARGET_DIR", "target")
STACKPROOF = TARGET / "debug/stackproof"
# What takes long to make stays here from one rehearsal to the next.
KEPT = TARGET / "rehearsals"
os.environ.update(STACKPROOF_DEBIAN_ARCHIVE="off", STACKPROOF_DEBIAN_SNAPSHOT="off")


def run(*words, code=0, env=None, timeout=3600, **options):
    """Gives all that the command printed, once it has ended with `code`."""
    ended = subprocess.run(
        [str(word) for word in words],
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=timeout,
        check=False,
        **options,
    )
    assert ended.returncode == code, f"{words} ended with {ended.returncode}:\n{ended.stdout[-6000:]}"
    return ended.stdout


def built_test(name):
    """Gives the program of one of the Rust tests."""
    output = run("cargo", "test", "--locked", "--no-run", "--message-format=json", cwd=CHECKOUT)
    messages = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    [program] = [it["executable"] for it in messages if it.get("executable") and it["target"]["name"] == name]
    return Path(program)
