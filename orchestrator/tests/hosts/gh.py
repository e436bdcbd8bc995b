#!/usr/bin/env python3
"""Stands in for `gh`. It keeps releases and the one open issue as files in $GH_FOLDER."""

import argparse
import os
import shutil
import sys
from pathlib import Path

FOLDER = Path(os.environ["GH_FOLDER"])
ISSUE = FOLDER / "issue.md"
# The arguments of each command, by gh's manual. Any other is an error.
COMMANDS = {
    "label create": "name --force --description=",
    "issue list": "--label= --state= --json= --jq=",
    "issue create": "--label= --title= --body-file=",
    "issue edit": "number --body-file=",
    "issue close": "number --comment=",
    "release upload": "tag files... --clobber",
    "release download": "tag --repo= --dir= --pattern=",
}


def parse(command):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for word in COMMANDS[command].split():
        if word.startswith("--"):
            parser.add_argument(word.rstrip("="), action="append" if word.endswith("=") else "store_true")
        else:
            parser.add_argument(word.rstrip("."), nargs="+" if word.endswith("...") else None)
    return parser.parse_args(sys.argv[3:])


def main():
    assert os.environ["GH_TOKEN"], "gh needs a token in a workflow"
    command = " ".join(sys.argv[1:3])
    given = parse(command)
    if command == "issue list" and ISSUE.exists():
        print(1)
    elif command in ["issue create", "issue edit"]:
        assert ISSUE.exists() == (command == "issue edit")
        shutil.copy(given.body_file[0], ISSUE)
    elif command == "issue close":
        ISSUE.unlink()
    elif command == "release upload":
        release = FOLDER / os.environ["GITHUB_REPOSITORY"] / given.tag
        release.mkdir(parents=True, exist_ok=True)
        for file in given.files:
            shutil.copy(file, release)
    elif command == "release download":
        files = [file for pattern in given.pattern for file in (FOLDER / given.repo[0] / given.tag).glob(pattern)]
        if not files:
            sys.exit("no assets match the file pattern")
        for file in files:
            shutil.copy(file, given.dir[0])


main()
