"""A throw-away local cluster, driven through the command line as a user would."""

import json
import os
import pathlib
import subprocess
import tempfile
import time
from collections.abc import Callable
from typing import Any

PROGRAM = os.environ.get("MUSTER", str(pathlib.Path(__file__).resolve().parents[1] / "build/muster"))


def wait_until(condition: Callable[[], object], seconds: float, every: float = 0.5) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up after {seconds} s")
        time.sleep(every)


class Cluster:
    def __init__(self, group: str, idle: str = "1s", more: str = "") -> None:
        self.folder = tempfile.TemporaryDirectory()
        self.file = pathlib.Path(self.folder.name, "muster.yaml")
        self.file.write_text(f"name: bench\nidle: {idle}\n{more}groups:\n  n: {{{group}}}\n")
        self.data = pathlib.Path(self.folder.name, "local/bench/data")
        self.up_seconds = self.timed("up")

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self.run("down", "--delete-data", "--yes")
        self.folder.cleanup()

    def run(self, *words: str) -> str:
        result = subprocess.run([PROGRAM, *words], cwd=self.folder.name, capture_output=True, text=True,
                                stdin=subprocess.DEVNULL, env={**os.environ, "MUSTER_HOME": self.folder.name})
        if result.returncode != 0:
            raise RuntimeError(f"muster {' '.join(words)}: {result.stderr}")
        return result.stdout

    def timed(self, *words: str) -> float:
        start = time.monotonic()
        self.run(*words)
        return time.monotonic() - start

    def json(self, *words: str) -> Any:
        return json.loads(self.run("--json", *words))

    def shell(self, script: str) -> str:
        return self.run("exec", "--", "bash", "-ec", script)

    def events(self, kind: str) -> list[float]:
        """When each event of this kind happened to a compute node."""
        return [event["time"] for event in self.json("events", "-n", "100000")
                if event["kind"] == kind and event["subject"].startswith("n-")]

    def compute_nodes(self) -> int:
        return sum(node["role"] == "compute" for node in self.json("status")["nodes"])
