"""Runs a workflow's steps on this machine, in order, as far as the project's workflows need that."""

import hashlib
import itertools
import os
import re
import shutil
import subprocess
from pathlib import Path

import yaml
from actions import ACTIONS, BUILD_FOLDER
from checkout import KEPT

# The paths are the same for every job, as they are on GitHub, and for every rehearsal.
MACHINE = KEPT / "runner"
# A user's workflow clones stackproof into this folder. stackproof's own jobs work in the same one,
# so that cargo compiles once for both.
OWN_WORKSPACE = ".stackproof"
TOKEN = re.compile(r"'[^']*'|&&|\|\||!=|!|[A-Za-z_][\w.-]*\(?")


class GitHub:
    """Its folder has the repositories, caches, releases and the open issue."""

    def __init__(self, folder):
        self.folder = folder
        self.artifacts = folder / "artifacts"
        self.log = ""
        self.runs = 0

    def run(self, repository, workflow, context, skipped=()):
        """Gives for each job whether it succeeded. The jobs run in the order of the file."""
        shutil.rmtree(self.artifacts, ignore_errors=True)
        self.log = ""
        file = self.folder / "repositories" / repository / ".github/workflows" / workflow
        definition = yaml.safe_load(file.read_text())
        self.runs += 1
        context = context | {"github.run_id": self.runs, "github.run_attempt": 1}
        succeeded = {}
        for name, job in definition["jobs"].items():
            is_ready = "needs" not in job or succeeded[job["needs"]]
            if name in skipped or not (is_ready or "if" in job):
                continue
            axes = job.get("strategy", {}).get("matrix", {})
            rows = [dict(zip(axes, row)) for row in itertools.product(*axes.values())]
            succeeded[name] = True
            for row in rows:
                of_row = {f"matrix.{axis}": value for axis, value in row.items()} | {"strategy.job-total": len(rows)}
                instance = Job(self, repository, context | of_row)
                if not instance.fill(job["runs-on"], instance.context).endswith("-arm"):
                    succeeded[name] &= instance.run(job["steps"], definition.get("env", {}))
        return succeeded


class Job:
    def __init__(self, github, repository, context):
        self.github = github
        self.repository = repository
        self.home = MACHINE / "home"
        self.temporary = MACHINE / "temporary"
        self.workspace = MACHINE / "work" / (OWN_WORKSPACE if repository.endswith("/stackproof") else "")
        self.env = {}
        self.after_success = []
        self.has_failed = False
        self.context = context | {
            "github.repository": repository,
            "github.token": "a token",
            "runner.temp": self.temporary,
            "runner.arch": "X64",
        }

    def run(self, steps, env):
        self.env = {name: self.fill(value, self.context) for name, value in env.items()}
        self.context |= {f"env.{name}": value for name, value in self.env.items()}
        shutil.rmtree(MACHINE, ignore_errors=True)
        for folder in [self.home, self.temporary, self.workspace, MACHINE / "bin"]:
            folder.mkdir(parents=True)
        (MACHINE / "bin/gh").symlink_to(Path(__file__).with_name("gh.py"))
        # No step may change this machine.
        (MACHINE / "bin/sudo").symlink_to(shutil.which("false"))
        (self.temporary / "stackproof-build").symlink_to(BUILD_FOLDER)
        (self.temporary / "path").write_text(f"{MACHINE}/bin\n")
        self._run_steps(steps, self.context, {})
        if not self.has_failed:
            for action in self.after_success:
                action()
        return not self.has_failed

    def _run_steps(self, steps, context, variables):
        for step in steps:
            if not self._is_wanted(step.get("if", ""), context):
                continue
            had_failed, self.has_failed = self.has_failed, False
            self._run_step(step, context, variables)
            context[f"steps.{step.get('id')}.outcome"] = "failure" if self.has_failed else "success"
            is_excused = self.fill(step.get("continue-on-error", ""), context).lower() == "true"
            self.has_failed = had_failed or (self.has_failed and not is_excused)

    def _is_wanted(self, condition, context):
        if re.search(r"always\(\)|!cancelled\(\)", condition):
            return True
        return not self.has_failed and (not condition or self._evaluate(condition, context))

    def _run_step(self, step, context, variables):
        inputs = {name: self.fill(value, context) for name, value in step.get("with", {}).items()}
        if "run" in step:
            own = {name: self.fill(value, context) for name, value in step.get("env", {}).items()}
            self.has_failed = not self._run_script(self.fill(step["run"], context), "shell" in step, variables | own)
        elif step["uses"].startswith("./"):
            self._run_composite(self.workspace / step["uses"], inputs)
        else:
            ACTIONS[step["uses"]](self, **{name.replace("-", "_"): value for name, value in inputs.items()})

    def _run_composite(self, folder, inputs):
        action = yaml.safe_load((folder / "action.yml").read_text())
        assert inputs.keys() <= action["inputs"].keys(), inputs
        values = {
            f"inputs.{name}": inputs[name] if name in inputs else declared["default"]
            for name, declared in action["inputs"].items()
        }
        self._run_steps(action["runs"]["steps"], self.context | values, {"GITHUB_ACTION_PATH": str(folder)})

    def _run_script(self, script, names_its_shell, variables):
        """Only a step that names its shell gets `pipefail`."""
        added_to_path = reversed((self.temporary / "path").read_text().splitlines())
        home = Path.home()
        tools = {"CARGO_HOME": home / ".cargo", "RUSTUP_HOME": home / ".rustup", "XDG_DATA_HOME": home / ".local/share"}
        environment = tools | os.environ | self.env | variables
        environment |= {
            "CI": "true",
            "HOME": self.home,
            "PATH": ":".join([*added_to_path, os.environ["PATH"]]),
            "GH_FOLDER": self.github.folder,
            "GITHUB_PATH": self.temporary / "path",
            "GITHUB_REPOSITORY": self.repository,
            "GITHUB_STEP_SUMMARY": self.github.folder / "summary.md",
            "RUNNER_TEMP": self.temporary,
            "STACKPROOF_REQUIRE_AGENTS": "1",
        }
        for name in ["CARGO_TARGET_DIR", "STACKPROOF_CACHE", "XDG_CACHE_HOME"]:
            environment.pop(name, None)
        ended = subprocess.run(
            ["bash", "-e", *(["-o", "pipefail"] if names_its_shell else []), "-c", script],
            cwd=self.workspace,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=3600,
            check=False,
        )
        self.github.log += f"$ {script}\n{ended.stdout[-4000:]}exit {ended.returncode}\n"
        return ended.returncode == 0

    def fill(self, text, context):
        """Puts the value of each `${{ }}` in its place."""

        def value_of(found):
            value = self._evaluate(found[1], context)
            return str(value).lower() if isinstance(value, bool) else str(value)

        return re.sub(r"\$\{\{(.*?)\}\}", value_of, str(text))

    def _evaluate(self, expression, context):
        def as_python(found):
            token = found[0]
            if token.startswith("'") or token.endswith("(") or token == "!=":
                return token
            return {"&&": " and ", "||": " or ", "!": " not "}.get(token) or repr(str(context.get(token, "")))

        return eval(TOKEN.sub(as_python, expression).strip(), {"hashFiles": self._hash_files})

    def _hash_files(self, *patterns):
        files = [file for pattern in patterns for file in self.workspace.glob(re.sub(r"\*\*$", "**/*", pattern))]
        return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files) if file.is_file())).hexdigest()
