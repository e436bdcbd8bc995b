"""An x86_64 host with QEMU 10, KVM, Docker 26 and Podman, no compiler, and a plain user under Yama."""

import unittest

from checkout import CHECKOUT, STACKPROOF, built_test
from vm import HOME, Host

PACKAGES = "qemu-system-x86 docker.io docker-cli podman crun python3 ruby udev procps"
RUBY = "debian-trixie/ruby3.3/x86_64"
IN_A_VM = f"--cell {RUBY}/qemu-6.12 --workload chain"
IN_A_CONTAINER = f"--backend docker --cell {RUBY}/docker --workload chain"
RECIPE = "--cell native/gcc-O2/x86_64/static --backend static"
SPIN = "def inner():\n    while True: pass\ninner()\n"


class Debian13(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.cells_test = built_test("cells")
        cls.host = host = Host("x86_64", PACKAGES)
        cls.addClassCleanup(host.close)
        # The Rust tests know these paths.
        for program in [STACKPROOF, cls.cells_test, CHECKOUT / "matrix.yaml"]:
            host.add(program, program.relative_to("/"))
        (host.root / (CHECKOUT / "orchestrator").relative_to("/")).mkdir(exist_ok=True)
        (host.root / "usr/local/bin").mkdir(parents=True, exist_ok=True)
        (host.root / "usr/local/bin/stackproof").symlink_to(STACKPROOF)
        host.add(CHECKOUT / "tools/open_kvm.sh", "open_kvm.sh")
        (host.root / HOME / "spin.py").write_text(SPIN)
        host.warm(f"update {IN_A_VM}")
        host.warm(f"update {RECIPE}")
        host.warm(IN_A_VM)
        host.boot()
        # Above 2, which is Debian's default, perf events need SYS_ADMIN.
        host.as_root(
            "modprobe kvm_amd && modprobe overlay && sysctl kernel.yama.ptrace_scope=1 "
            "kernel.unprivileged_userns_clone=0 kernel.perf_event_paranoid=2"
        )

    def setUp(self):
        self.host.as_root("chown root:kvm /dev/kvm && chmod 660 /dev/kvm")

    def test_a_cell_runs_under_kvm_and_the_next_one_from_its_snapshot(self):
        for is_restored in [False, True]:
            self.host.as_user(f"stackproof --offline --accel kvm {IN_A_VM}", groups="kvm")
            cell = self.host.only_cell()
            self.assertEqual([cell["verdict"], cell["accelerator"]], ["pass", "kvm"])
            self.assertIn("version 10.", cell["qemu"])
            self.assertEqual(cell["start"]["restored"], is_restored)

    def test_kvm_is_tried_again_after_a_trial_that_was_too_slow(self):
        # Under emulation the first trial is too slow, and on a busy machine the second one is too.
        # Each run is cut short after its trial, as its guest would be emulated twice over.
        trials = ".cache/stackproof/accelerator"
        run_until_tried = (
            f"touch before; stackproof --offline {IN_A_VM} & "
            f"timeout 300 sh -c 'until [ {trials} -nt before ]; do sleep 1; done'; kill $!; wait"
        )

        def verdict_on_kvm():
            self.host.as_user(run_until_tried, groups="kvm")
            return self.host.as_user("stackproof doctor | grep ' kvm '", groups="kvm")

        self.assertIn("deadline of 4s", verdict_on_kvm())
        self.assertRegex(verdict_on_kvm(), "/dev/kvm opens|deadline of 20s")

    def test_a_user_who_may_not_open_kvm_is_told_so(self):
        refusal = "this user may not open /dev/kvm"
        self.assertIn(refusal, self.host.as_user(f"stackproof --offline --accel kvm {IN_A_VM}", code=4))
        self.assertIn(refusal, self.host.as_user("stackproof doctor", code=4))

    def test_the_actions_way_of_opening_kvm_outlasts_udev(self):
        event = "udevadm trigger --settle --action=add --name-match=kvm; stat -c %a /dev/kvm"
        self.host.as_root("/usr/lib/systemd/systemd-udevd --daemon >/dev/null 2>&1; udevadm control --ping")
        self.assertEqual(self.host.as_root(f"chmod 666 /dev/kvm; {event}"), "660\n")
        # This root may not open the device, as a runner's user may not, and may do all that sudo would.
        runner = "chown plain /dev/kvm; setpriv --bounding-set=-dac_override"
        sudo = 'sudo() { [[ $1 == --non-interactive ]] || "$@"; }'
        self.host.as_root(f"{runner} bash -c '{sudo}; source /open_kvm.sh'")
        self.assertEqual(self.host.as_root(event), "666\n")

    def test_a_container_needs_only_four_capabilities_and_its_user_the_group(self):
        self.assertIn("no Docker engine answers", self.host.as_user(f"stackproof --offline {IN_A_CONTAINER}", code=4))
        self.host.as_root(
            "dockerd --bridge=none --iptables=false --ip6tables=false --ip-forward=false >/tmp/dockerd.log 2>&1 &"
            "timeout 300 sh -c 'until docker version; do sleep 2; done'"
        )
        self.addCleanup(self.host.as_root, "kill $(cat /run/docker.pid); while [ -e /run/docker.pid ]; do sleep 1; done")
        refusal = self.host.as_user(f"stackproof --offline {IN_A_CONTAINER}", code=4)
        self.assertIn("this user may not use the Docker engine", refusal)
        self.host.as_user(f"stackproof --offline {IN_A_CONTAINER}", groups="docker")
        cell = self.host.only_cell()
        self.assertEqual([cell["verdict"], *cell["capabilities"]], ["pass", "BPF", "PERFMON", "SYS_PTRACE", "SYS_RESOURCE"])

    def test_podman_is_found_by_its_socket_and_runs_a_cell(self):
        socket = "/run/podman/podman.sock"
        self.host.as_root(
            "mkdir -p /run/podman; podman --cgroup-manager=cgroupfs system service --time=0 >/tmp/podman.log 2>&1 &"
            f"timeout 300 sh -c 'until [ -e {socket} ]; do sleep 2; done'; chmod a+rx /run/podman; chgrp docker {socket}; chmod 660 {socket}"
        )
        self.addCleanup(self.host.as_root, f"pkill podman; rm -f {socket}")
        self.host.as_user(f"stackproof --offline {IN_A_CONTAINER}", groups="docker")
        self.assertEqual(self.host.only_cell()["verdict"], "pass")

    def test_record_reads_its_own_child_and_says_why_it_cannot_read_another_process(self):
        self.host.as_user("stackproof record -d 20 -o out -- python3 spin.py")
        self.assertIn(";inner (", self.host.as_user("cat out"))
        attach = "python3 spin.py & sleep 5; stackproof record -d 5 -o other --pid $!; code=$?; kill $!; exit $code"
        self.assertIn("Yama lets a user read only its own children", self.host.as_user(attach, code=2))
        self.assertNotIn("walker in Rust", self.host.as_root(f"cd /{HOME}; {attach}"))
        self.assertIn(";inner (", self.host.as_user("cat other"))

    def test_the_tests_that_need_a_privilege_are_skipped_with_the_reason(self):
        reasons = {
            "record::finds_ruby_by_pid": "kernel.yama.ptrace_scope is 1",
            "record::samples_brief_children": "it needs root",
            "storage::a_full_disk": "this user may not mount in a user namespace",
        }
        for trial, reason in reasons.items():
            self.assertIn(reason, self.host.as_user(f"STACKPROOF_REQUIRE_TOOLS=1 {self.cells_test} {trial}"))

    def test_a_recipe_makes_the_same_file_as_on_this_machine(self):
        self.host.as_user(f"! command -v gcc && stackproof --offline --locked {RECIPE}")
        there = self.host.as_user("sha256sum .cache/stackproof/trees/*/usr/local/bin/gcc-O2").split()[0]
        self.assertEqual(there, self.host.built_here(RECIPE, "usr/local/bin/gcc-O2"))
