"""The nightly, the release, `init`'s workflow and the baseline's, each from a clean clone and on a small matrix."""

import json
import re
import shutil
import tempfile
import unittest
from pathlib import Path

import yaml
from checkout import CHECKOUT, KEPT, STACKPROOF, run
from runner import GitHub

OWN = "makers/stackproof"
USERS = "users/profiler"
TAG = "v1"
OTEL = "go.opentelemetry.io/ebpf-profiler@v0.0.202640"
# `--latest` would change which versions the usual cache remembers, and the other tests with it.
OWN_CACHE = {"STACKPROOF_CACHE": KEPT / "cache"}
RUBY = {"runtime": "ruby", "packages": ["ruby3.3"], "command": "ruby3.3"}


def small_matrix():
    """It has the shipped profiles. Its `alpine` is Debian's Ruby, and has no golden either."""
    profiles = yaml.safe_load((CHECKOUT / "matrix.yaml").read_text())["profiles"]
    return {
        "version": 1,
        "golden": "goldens",
        "profiles": {
            "nightly": profiles["nightly"],
            "release": profiles["release"] | {"distros": ["debian"], "cells": ["*/qemu-6.*"]},
        },
        "kernels": {"6.12": {"debian": "trixie"}},
        "defaults": {"arch": ["x86_64"], "backends": ["qemu"], "kernels": ["6.12"]},
        "distros": {
            "debian": {"debian": "trixie", "builds": {"ruby": RUBY}},
            "alpine": {"debian": "trixie", "builds": {"ruby": RUBY}},
        },
    }


def commit(repository):
    run("git", "init", "--quiet", cwd=repository)
    run("git", "add", "--all", cwd=repository)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "--quiet", "--message=test", cwd=repository)


class Workflows(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        KEPT.mkdir(parents=True, exist_ok=True)
        cls.github = GitHub(Path(cls.enterClassContext(tempfile.TemporaryDirectory(dir=KEPT))))
        cls.own = cls.github.folder / "repositories" / OWN
        for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT).splitlines():
            if name != "matrix.lock" and (CHECKOUT / name).exists():
                (cls.own / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(CHECKOUT / name, cls.own / name)
        (cls.own / "matrix.yaml").write_text(json.dumps(small_matrix()))
        run(STACKPROOF, "bless", "--latest", "--distro", "debian", cwd=cls.own, env=OWN_CACHE)
        commit(cls.own)
        run("git", "tag", TAG, cwd=cls.own)

    def assert_jobs(self, repository, workflow, context, expected):
        # The job of slow tests would run these rehearsals again.
        succeeded = self.github.run(repository, workflow, context, skipped=["slow-tests"])
        self.assertEqual(succeeded, expected, self.github.log[-20000:])

    def assert_caches_hold_no_disks(self, repository):
        archives = (self.github.folder / "caches" / repository).iterdir()
        names = [name for archive in archives for name in run("tar", "-tPf", archive).splitlines()]
        folders = {name.split("/.cache/stackproof/")[1].split("/")[0] for name in names if "/.cache/stackproof/" in name}
        self.assertIn("debs", folders)
        self.assertEqual(folders & {"disks", "snapshots"}, set())

    def test_the_nightly_opens_its_issue_for_a_drift_and_closes_it_when_green(self):
        issue = self.github.folder / "issue.md"
        [golden] = self.own.glob("goldens/debian/ruby/*")
        right = golden.read_text()
        golden.write_text(right.replace("ruby.iseq.label: ", "ruby.iseq.label: 1", 1))
        commit(self.own)
        self.assert_jobs(OWN, "nightly.yml", {}, {"resolve": True, "shard": True, "report": False})
        self.assertIn("drift: `debian/ruby/x86_64/qemu-6.12`", issue.read_text())
        self.assertIn("red since", issue.read_text())

        golden.write_text(right)
        commit(self.own)
        self.assert_jobs(OWN, "nightly.yml", {}, {"resolve": True, "shard": True, "report": True})
        self.assertFalse(issue.exists())
        self.assert_caches_hold_no_disks(OWN)

        results = self.github.artifacts / "results"
        self.assertIn("green again since", (results / "summary.md").read_text())
        self.assertIn('"reused_from"', (results / "results.json").read_text())
        [bless] = [line for line in (results / "summary.md").read_text().splitlines() if "stackproof bless" in line]
        clone = self.github.folder / "clone"
        run("git", "clone", "--quiet", self.own, clone)
        shutil.copytree(results, clone / "results", dirs_exist_ok=True)
        run(STACKPROOF, *bless.split()[1:], cwd=clone)
        self.assertIn("goldens/alpine/", run("git", "status", "--short", cwd=clone))

    def test_the_release_publishes_an_archive_that_the_workflow_of_init_takes(self):
        users = self.github.folder / "repositories" / USERS
        users.mkdir(parents=True)
        run(STACKPROOF, "init", cwd=users)
        matrix = yaml.safe_load((users / "matrix.yaml").read_text())
        matrix["distros"] = {"debian": {"debian": "trixie", "builds": {"ruby": RUBY}}}
        (users / "matrix.yaml").write_text(json.dumps(matrix))
        run(STACKPROOF, "bless", "--latest", "--cell", "*", cwd=users, env=OWN_CACHE)
        commit(users)

        def run_users_workflow(event, succeeds):
            context = {"github.event_name": event, "vars.STACKPROOF_REPOSITORY": OWN, "vars.STACKPROOF_RELEASE": TAG}
            self.assert_jobs(USERS, "stackproof.yml", context, {"stackproof": succeeds})
            return self.github.log

        self.assertIn("so stackproof is compiled", run_users_workflow("pull_request", True))
        self.assert_caches_hold_no_disks(USERS)

        self.assert_jobs(OWN, "release.yml", {"github.event.release.tag_name": TAG}, {"archive": True, "qualify": True})
        release = self.github.folder / OWN / TAG
        self.assertIn("Qualified", (release / "report.html").read_text())
        self.assertNotIn("so stackproof is compiled", run_users_workflow("schedule", True))

        [archive] = release.glob("*.tar.gz")
        archive.write_bytes(archive.read_bytes() + b"\0")
        self.assertIn("did NOT match", run_users_workflow("schedule", False))

    def publish_this_build(self, tag):
        """It stands for a release's archive, and saves compiling one."""
        run("git", "tag", tag, cwd=self.own)
        release = self.github.folder / OWN / tag
        release.mkdir(parents=True)
        archive = "stackproof-0-x86_64-linux.tar.gz"
        run("tar", "-czf", release / archive, "-C", STACKPROOF.parents[1], "debug/stackproof")
        (release / f"{archive}.sha256").write_text(run("sha256sum", archive, cwd=release))

    def test_the_baseline_of_a_red_main_fails_only_the_pull_request_that_breaks_more(self):
        repository = "maintainers/ebpf-profiler"
        source = self.github.folder / "repositories" / repository
        module = json.loads(run("go", "mod", "download", "-json", OTEL, cwd=self.github.folder))["Dir"]
        source.parent.mkdir()
        run("cp", "-r", "--no-preserve=mode", module, source)
        # The profiler is red on `chain`, whose names are not ASCII, and green on `threads`.
        cells = "CELLS: conda/python3.12/x86_64/* --workload chain,threads"
        workflow = re.sub("CELLS: .*", cells, (CHECKOUT / "docs/baseline-workflow.yml").read_text())
        (source / ".github/workflows").mkdir(parents=True, exist_ok=True)
        (source / ".github/workflows/stackproof.yml").write_text(workflow)
        commit(source)
        self.publish_this_build("v2")

        def run_workflow(event, succeeds):
            context = {"github.event_name": event, "vars.STACKPROOF_REPOSITORY": OWN, "vars.STACKPROOF_RELEASE": "v2"}
            self.assert_jobs(repository, "stackproof.yml", context, {"stackproof": succeeds})
            return self.github.log

        self.assertNotIn("stackproof cache prune", run_workflow("pull_request", False))
        self.assertIn("otel: stacks.chain", run_workflow("push", True))
        self.assertIn("still red", run_workflow("pull_request", True))

        reader = source / "interpreter/python/python.go"
        reader.write_text(reader.read_text().replace("m.firstLineNo + functionOffset", "m.firstLineNo + 1"))
        commit(source)
        self.assertIn("`stacks.threads` of otel was green, and is red", run_workflow("pull_request", False))
