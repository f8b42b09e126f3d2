"""JupyterLab for the controller alone, until it is idle. Jupyter's own timeout never comes while a page is open."""

import contextlib
import os
import pathlib
import secrets
import signal
import sys
import threading
import time
from typing import Any

import psutil
from jupyterlab.labapp import LabApp

# Of one core, beside the server's own use.
BUSY_SHARE = 0.2
# How long a cell or a terminal that does no work, as with input() or top, can keep the node.
LONGEST_WAIT = 12 * 3600


def cpu_seconds() -> float:
    """Of all that the server has started, also with nohup."""
    total, mark = 0.0, "JUPYTER_RUNTIME_DIR"
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.pid != os.getpid() and process.environ().get(mark) == os.environ[mark]:
                total += sum(process.cpu_times()[:4])
    return total


class Watch:
    def __init__(self, idle: int) -> None:
        self.idle = idle
        self.used = self.stirred = self.looked = time.time()
        self.cpu = 0.0

    def note_use(self, **_: object) -> None:
        self.used = time.time()

    def look(self, server: Any) -> None:
        cpu, now = cpu_seconds(), time.time()
        if cpu - self.cpu > BUSY_SHARE * (now - self.looked):
            self.note_use()
        self.cpu, self.looked = cpu, now
        kernels = server.kernel_manager
        self.used = max(self.used, kernels.last_kernel_activity.timestamp())
        if any(kernel["execution_state"] == "busy" for kernel in kernels.list_kernels()):
            self.stirred = now
        if manager := server.web_app.settings.get("terminal_manager"):
            self.stirred = max([self.stirred, *(each.last_activity.timestamp() for each in manager.terminals.values())])

    def run(self, server: Any) -> None:
        """On a thread of its own, so that a server that hangs ends too."""
        step = min(self.idle / 4, 15)
        while time.time() - max(self.used, min(self.stirred, self.used + LONGEST_WAIT)) < self.idle:
            server.io_loop.add_callback(self.look, server)
            time.sleep(step)
        print("JupyterLab ends, because it has been left idle.", flush=True)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(30)
        os._exit(1)


def main(base_url: str, address_file: pathlib.Path, idle: int) -> None:
    token, watch = secrets.token_hex(24), Watch(idle)
    server = LabApp.initialize_server([
        f"--ServerApp.base_url={base_url}", f"--IdentityProvider.token={token}", "--no-browser", "--log-level=WARN",
        "--ServerApp.ip=0.0.0.0", "--ServerApp.port_retries=1000", "--ServerApp.allow_remote_access=True",
        "--ServerApp.tornado_settings=compress_response=True",
        # Over TCP, anyone on the node could read what a kernel prints.
        "--KernelManager.transport=ipc",
        "--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"])
    server.contents_manager.register_post_save_hook(watch.note_use)

    def announce() -> None:
        address_file.touch(0o600)
        address_file.write_text(f"{server.port} {token}\n")
        print("JupyterLab is ready.", flush=True)
        watch.note_use()
        threading.Thread(target=watch.run, args=[server], daemon=True).start()

    server.io_loop.add_callback(announce)
    try:
        server.start()
    finally:
        address_file.unlink(missing_ok=True)


if __name__ == "__main__":
    main(sys.argv[1], pathlib.Path(sys.argv[2]), int(sys.argv[3]))
