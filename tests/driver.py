"""Drives the built program as a user does."""

import json
import os
import pathlib
import subprocess
import textwrap
import time

REPOSITORY = pathlib.Path(__file__).resolve().parents[1]
PROGRAM = pathlib.Path(os.environ.get("MUSTER", REPOSITORY / "build/muster"))


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.1)
    return result


def processes():
    """Maps each live process to its name, its parent and its namespaces."""
    found = {}
    for folder in pathlib.Path("/proc").glob("[0-9]*"):
        try:
            name, rest = (folder / "stat").read_text().split("(", 1)[1].rsplit(")", 1)
            spaces = {os.readlink(folder / "ns" / kind) for kind in ("user", "net", "mnt", "pid")}
            found[int(folder.name)] = (name, int(rest.split()[1]), spaces)
        except OSError:
            pass
    return found


class Muster:
    """One person, with a folder to work in and a state folder of their own."""

    def __init__(self, folder, program, account=None):
        self.folder = folder / "work"
        self.home = folder / "state of 100% of clusters"
        self.account = account
        self.patience = 300
        self.prefix = [str(program)]
        self.env = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "MUSTER_HOME": str(self.home),
                    "MUSTER_PACKAGES": str(program.parent / "packages"), "HOST_SECRET": "hunter2"}
        self.folder.mkdir()
        if account:
            self.prefix[:0] = ["setpriv", f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups"]
            self.own(folder, self.folder)

    def own(self, *paths):
        for path in paths if self.account else ():
            os.chown(path, self.account.pw_uid, self.account.pw_gid)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        self.own(path.parent, path)
        return name

    def start(self, *words, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(self.prefix + list(words), cwd=self.folder, env=self.env, text=True, **pipes, **options)

    def attempt(self, *words, stdin=""):
        return subprocess.run(self.prefix + list(words), cwd=self.folder, env=self.env, text=True, input=stdin,
                              capture_output=True, timeout=self.patience)

    def __call__(self, *words, stdin=""):
        result = self.attempt(*words, stdin=stdin)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def json(self, *words):
        return json.loads(self("--json", *words))

    def up(self, groups="small: {max: 10}", name="lab", **settings):
        lines = [f"{key}: {value}" for key, value in {"name": name, "idle": "1s", **settings}.items()]
        self.write(f"{name}.yaml", "\n".join(lines) + f"\ngroups: {{{groups}}}\n")
        return self.json("up", "-f", f"{name}.yaml")

    def sh(self, script, *options):
        return self(*options, "exec", "--", "bash", "-ec", script).strip()

    def sbatch(self, script, *options):
        return self("exec", "--", "sbatch", "--parsable", *options, "--wrap", script).strip()

    def nodes(self, role="compute"):
        return {node["name"]: node for node in self.json("status")["nodes"] if node["role"] == role}

    def job(self, label):
        return next(job for job in self.json("jobs", "--all") if job["id"] == label)

    def await_job(self, label, state="completed", seconds=90):
        passing = {"waiting", "starting", "running", "finishing"} - {state}
        try:
            eventually(lambda: self.job(label)["state"] not in passing, seconds)
        except AssertionError as late:
            raise AssertionError(f"{late}\n{self('why', label)}{self.attempt('logs', label).stdout}") from None
        job = self.job(label)
        assert job["state"] == state, self("why", label)
        return job

    def events(self, kind):
        return [event for event in self.json("events", "-n", "100000") if event["kind"] == kind]

    def family(self, *options):
        """The keeper's process id, and all of the cluster's processes."""
        keeper = self.json(*options, "status")["controller_pid"]
        table = processes()
        while table[keeper][0] != "muster-keeper":
            keeper = table[keeper][1]
        members = {keeper: table[keeper]}
        while more := {pid: entry for pid, entry in table.items() if entry[1] in members and pid not in members}:
            members.update(more)
        return keeper, members
