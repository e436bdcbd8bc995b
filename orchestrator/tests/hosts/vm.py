"""A Debian 13 machine in QEMU, with no network, for stackproof to run on."""

import base64
import hashlib
import json
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from checkout import CHECKOUT, KEPT, STACKPROOF, run

HOME = "home/plain"
BASE = "base-files dash bash busybox-static coreutils e2fsprogs findutils grep kmod mawk mount sed util-linux"
# For each architecture: Debian's name, the machine, and its console. Both can run KVM themselves.
MACHINES = {
    "x86_64": ("amd64", "-M q35 -cpu max,+svm,+npt", "ttyS0"),
    "aarch64": ("arm64", "-M virt,virtualization=on,gic-version=3 -cpu neoverse-n1", "ttyAMA0"),
}
BOOT_MODULES = ["virtio_pci", "virtio_blk", "ext4"]
LIFETIME_SECONDS = 3600


class Host:
    """Its user `plain` has the project's matrix, lock and goldens in its home folder."""

    def __init__(self, arch, packages):
        self.arch = arch
        self._folder = tempfile.TemporaryDirectory(dir=_kept(), prefix="host-")
        self.folder = Path(self._folder.name)
        self.root = self.folder / "root"
        self._qemu = None
        run("cp", "-al", _tree(arch, packages), self.root)
        self.add(Path(__file__).with_name("init.sh"), "init.sh")
        for name in ["matrix.yaml", "matrix.lock", "guest-tests/golden"]:
            self.add(CHECKOUT / name, f"{HOME}/{name}")

    def add(self, source, name):
        target = self.root / name
        target.parent.mkdir(parents=True, exist_ok=True)
        run("cp", "-R", "--remove-destination", source, target)

    def warm(self, words):
        """Runs this machine's stackproof in the host's home folder, so that it fills the cache there."""
        home = self.root / HOME
        return run(STACKPROOF, *shlex.split(words), cwd=home, env={"STACKPROOF_CACHE": home / ".cache/stackproof"})

    def built_here(self, words, name):
        """Gives the SHA-256 of a file that this machine builds, once the host has its own copy of the cache."""
        self.warm(words)
        [file] = (self.root / HOME).glob(f".cache/stackproof/trees/*/{name}")
        return hashlib.sha256(file.read_bytes()).hexdigest()

    def boot(self):
        _, machine, console = MACHINES[self.arch]
        [kernel] = self.root.glob("boot/vmlinuz-*")
        run("mke2fs", "-q", "-t", "ext4", "-d", self.root, self.folder / "disk", "6G")
        options = f"console={console} panic=-1 quiet mitigations=off cryptomgr.notests no_timer_check clearcpuid=cx16"
        words = f"""timeout {LIFETIME_SECONDS} qemu-system-{self.arch} -nodefaults -no-reboot -display none -nic none
            {machine} -accel tcg -smp 2 -m 4096 -serial file:console.log -initrd {self._initramfs()}
            -drive file=disk,format=raw,if=none,id=root,cache=unsafe -device virtio-blk-pci,drive=root
            -chardev stdio,id=port,signal=off -device virtio-serial-pci -device virtserialport,chardev=port"""
        self._qemu = subprocess.Popen(
            [*words.split(), "-kernel", kernel, "-append", options],
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self._answer() == "ready"

    def _initramfs(self):
        """Debian's kernel has the drivers for its root disk as modules."""
        [modules] = self.root.glob("usr/lib/modules/*")
        needs = run("modprobe", "-d", self.root, "-S", modules.name, "--show-depends", "-a", *BOOT_MODULES)
        files = dict.fromkeys(line.split()[1] for line in needs.splitlines() if line.startswith("insmod"))
        members = {"busybox": (self.root / "usr/bin/busybox").read_bytes()}
        members |= {Path(file).name: Path(file).read_bytes() for file in files}
        steps = [f"insmod /{Path(file).name}" for file in files]
        steps += ["mkdir -p /dev /new", "mount -t devtmpfs dev /dev", "mount -t ext4 /dev/vda /new"]
        steps += ["mount --move /dev /new/dev"]
        lines = ["#!/busybox sh", *(f"/busybox {step}" for step in steps), "exec /busybox switch_root /new /bin/sh /init.sh"]
        members["init"] = "\n".join(lines).encode()
        (self.folder / "initramfs").write_bytes(_cpio(members))
        return "initramfs"

    def _answer(self):
        line = self._qemu.stdout.readline()
        assert line, "the host has gone:\n" + (self.folder / "console.log").read_text(errors="replace")[-4000:]
        return line.strip()

    def as_root(self, command, code=0):
        """Gives all that the command printed, once it has ended with `code`."""
        print(base64.b64encode(command.encode()).decode(), file=self._qemu.stdin, flush=True)
        status, _, output = self._answer().partition(" ")
        output = base64.b64decode(output).decode(errors="replace")
        assert int(status) == code, f"{command} ended with {status}:\n{output}"
        return output

    def as_user(self, command, code=0, groups=""):
        """`groups` are those that the user is in for this command, with commas between."""
        groups = f"--groups={groups}" if groups else "--clear-groups"
        user = f"setpriv --reuid=plain --regid=plain {groups} env HOME=/{HOME} PATH=/usr/local/bin:/usr/bin"
        return self.as_root(f"cd /{HOME} && {user} sh -c {shlex.quote(command)}", code)

    def only_cell(self):
        [cell] = json.loads(self.as_user("cat results/results.json"))["cells"]
        return cell

    def close(self):
        if self._qemu:
            self._qemu.terminate()
            self._qemu.communicate()
        self._folder.cleanup()


def _kept():
    KEPT.mkdir(parents=True, exist_ok=True)
    return KEPT


def _tree(arch, packages):
    """No maintainer script runs, so the little that they would have set up is done here."""
    debian_arch = MACHINES[arch][0]
    packages = f"{BASE} linux-image-{debian_arch} {packages}".split()
    tree = _kept() / f"tree-{hashlib.sha256(str(packages).encode()).hexdigest()[:16]}"
    if tree.exists():
        return tree
    draft = tree.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    flags = "--variant=extract --mode=chrootless --skip=check/chrootless --format=directory"
    run("mmdebstrap", *flags.split(), f"--architectures={debian_arch}", f"--include={','.join(packages)}", "trixie", draft)
    (draft / "etc/passwd").write_text(f"root:x:0:0::/root:/bin/sh\nplain:x:1000:1000::/{HOME}:/bin/sh\n")
    (draft / "etc/group").write_text("root:x:0:\nplain:x:1000:\nkvm:x:900:\ndocker:x:901:\nsudo:x:902:\n")
    (draft / "etc/hosts").write_text("127.0.0.1 localhost\n")
    (draft / "usr/bin/awk").symlink_to("mawk")
    shutil.rmtree(draft / "var/cache/apt", ignore_errors=True)
    [modules] = draft.glob("usr/lib/modules/*")
    run("depmod", "-b", draft, modules.name)
    return draft.rename(tree)


def _cpio(members):
    """Packs programs in the one format that the kernel reads."""
    archive = b""
    for name, contents in [*members.items(), ("TRAILER!!!", b"")]:
        mode, links = 0o100755, 1
        fields = [0, mode, 0, 0, links, 0, len(contents), 0, 0, 0, 0, len(name) + 1, 0]
        for part in [f"070701{''.join(f'{field:08x}' for field in fields)}{name}\0".encode(), contents]:
            archive += part + bytes(-len(part) % 4)
    return archive
