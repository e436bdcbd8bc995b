"""Stand-ins for the actions that the workflows use. Each takes only inputs that the real one has."""

import glob
import json
import os
import shutil
from pathlib import Path

from checkout import CHECKOUT, KEPT, run

# Cargo's output stays here from one job, and one rehearsal, to the next.
BUILD_FOLDER = KEPT / "target"


def checkout(job, repository=None, ref="", path="."):
    origin = job.github.folder / "repositories" / (repository or job.repository)
    clone = job.workspace / path
    run("git", "clone", "--quiet", *(["--branch", ref] if ref else []), origin, clone)
    # With the times of the files that they are copies of, cargo compiles only what has changed.
    for file in clone.rglob("*"):
        original = CHECKOUT / file.relative_to(clone)
        if original.exists():
            os.utime(file, ns=(original.stat().st_mtime_ns,) * 2)


def rust_cache(job):
    BUILD_FOLDER.mkdir(exist_ok=True)
    (job.workspace / "target").symlink_to(BUILD_FOLDER)


def setup_go(job, go_version_file):
    """It lends this machine's Go, with what that has downloaded and compiled."""
    assert (job.workspace / go_version_file).exists()
    job.env |= json.loads(run("go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOENV"))


def archives_of(job):
    archives = job.github.folder / "caches" / job.repository
    archives.mkdir(parents=True, exist_ok=True)
    return archives


def restore_cache(job, path, key, restore_keys="", fail_on_cache_miss=False):
    archives = archives_of(job)
    older = [file for prefix in restore_keys.split() for file in archives.glob(f"{prefix}*")]
    if found := list(archives.glob(key)) or sorted(older, key=os.path.getmtime):
        run("tar", "-xPf", found[-1])
    elif fail_on_cache_miss:
        job.has_failed = True


def save_cache(job, path, key):
    """As in the real one, a pattern with `!` takes away only what an earlier pattern has matched."""
    matched = set()
    for pattern in path.split():
        files = set(glob.glob(str(job.workspace / pattern.lstrip("!").replace("~", str(job.home), 1))))
        matched = matched - files if pattern.startswith("!") else matched | files
    if matched and not (archives_of(job) / key).exists():
        run("tar", "-cPf", archives_of(job) / key, *matched)


def cache(job, path, key, restore_keys=""):
    restore_cache(job, path, key, restore_keys)
    job.after_success.append(lambda: save_cache(job, path, key))


def upload_artifact(job, name, path):
    """The real one refuses a name that the run has used, and only warns if there is no file."""
    source, artifact = job.workspace / path, job.github.artifacts / name
    if source.is_dir():
        shutil.copytree(source, artifact)
    elif source.exists():
        artifact.mkdir(parents=True)
        shutil.copy(source, artifact)


def download_artifact(job, name=None, pattern=None, path="."):
    """With a pattern, each artifact gets a folder of its own."""
    if name:
        shutil.copytree(job.github.artifacts / name, job.workspace / path, dirs_exist_ok=True)
    else:
        for artifact in Path(job.github.artifacts).glob(pattern):
            shutil.copytree(artifact, job.workspace / path / artifact.name)


ACTIONS = {
    "actions/checkout@v4": checkout,
    "actions/cache@v4": cache,
    "actions/cache/restore@v4": restore_cache,
    "actions/cache/save@v4": save_cache,
    "actions/setup-go@v5": setup_go,
    "actions/upload-artifact@v4": upload_artifact,
    "actions/download-artifact@v4": download_artifact,
    "Swatinem/rust-cache@v2": rust_cache,
}
