"""Files, jobs, terminals and the live picture, through the web API."""

import contextlib
import hashlib
import pathlib
import re
import time
import zlib

from prometheus_client.parser import text_string_to_metric_families

from driver import eventually

ODD = "a b+c&d%2F'\"$(touch x);<b>é\n.txt"


def peak_memory(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", pathlib.Path(f"/proc/{pid}/status").read_text()).group(1)) << 10


def test_files_stream_and_no_path_or_link_leads_out(muster, lab):
    ada, bob = lab.join("ada"), lab.join("bob")
    ada("PUT", "file", b"0123456789", path=ODD)
    assert ada.run("ls -q *.txt; stat -c %U *.txt; ls x") .splitlines()[:2] == [ODD.replace("\n", "?"), "ada"]
    assert ODD in [entry["name"] for entry in ada("GET", "folder")["entries"]]
    whole = ada.ask("GET", "file", path=ODD)
    assert whole.headers["Content-Disposition"].startswith("attachment; filename*=UTF-8''a%20b%2Bc")
    for wanted, expected in (("2-4", (206, b"234")), ("7-", (206, b"789")), ("-2", (206, b"89")), ("10-", (416, b"")),
                             ("8-99", (206, b"89")), ("x", (200, b"0123456789"))):
        part = ada.ask("GET", "file", headers={"Range": f"bytes={wanted}"}, path=ODD)
        assert (part.status, part.body) == expected
    assert ada.ask("PUT", "file", b"lost?", path=ODD).status == 409
    with contextlib.closing(ada.connect()) as connection:
        connection.request("PUT", ada.place("file", {"path": ODD, "existing": "replace"}), b"cut short",
                           {**ada.proof(), "Content-Length": "1000"})
        eventually(lambda: "upload" in str(ada("GET", "folder")))
    eventually(lambda: "upload" not in str(ada("GET", "folder")))
    assert ada("GET", "file", path=ODD) == b"0123456789"
    assert ada.ask("PUT", "file", b"", {"Content-Length": str(1 << 60)}, path="vast").status == 413

    bob("PUT", "file", b"bob's", path="private")
    ada.run("ln -s /home/bob bob; ln -s /var/lib/muster state; ln -s /etc/passwd passwd; ln -s /proc/self/fd fd\n"
            "mkfifo pipe; mkdir -p d/e; ln -s /shared d/e/shared; ln -s d/e good; touch /shared/kept")
    for path in ("../bob/private", "/home/bob/private", "bob/private", "../../etc/passwd", "/etc/passwd", "passwd",
                 "state/muster.db", "/shared/../var/lib/muster/muster.db", "/homework", "fd/0", "pipe", "d", "a\0b"):
        assert ada.ask("GET", "file", path=path).status in (400, 403), path
    for method, path in (("PUT", "bob/new"), ("PUT", "/tmp/new"), ("PUT", "state/new"), ("DELETE", "bob/private"),
                         ("DELETE", "."), ("DELETE", "/shared"), ("DELETE", "/home/bob")):
        assert ada.ask(method, "file", b"", path=path).status == 403, path
    ada.run("echo kept >fixed; chmod 444 fixed; touch .muster-upload-left")
    assert [ada.ask("PUT", "file", b"", path=path, existing="replace").status for path in ("fixed", "good")] == [403,
                                                                                                                 409]
    assert "upload" not in str(ada("GET", "folder"))
    assert ada.ask("POST", "jobs", "true", folder="/var/lib").status == 403
    assert [entry["name"] for entry in ada("GET", "folder", path="good")["entries"]] == ["shared"]
    ada("DELETE", "file", path="d")
    assert muster.sh("ls /shared") == "kept"
    theft = bob("POST", "jobs", "#SBATCH --hold -o stolen\ntrue")["id"]
    bob.run("ln -s /home/ada/slurm-1.out stolen")
    assert bob.ask("GET", f"jobs/{theft}/output").status == 403

    block, count = bytes(range(256)) * 4096, 300
    servers = (lab.pid, muster.json("status")["controller_pid"])
    before = [peak_memory(pid) for pid in servers]
    assert ada.ask("PUT", "file", (block for _ in range(count)), {"Content-Length": str(len(block) * count)},
                   path="large").status == 200
    assert hashlib.md5(ada("GET", "file", path="large")).digest() == hashlib.md5(block * count).digest()
    assert all(peak_memory(pid) - was < 50 << 20 for pid, was in zip(servers, before))


def test_the_picture_follows_jobs_and_a_terminal_is_its_users(muster, lab):
    ada, bob = lab.join("ada"), lab.join("bob")
    seen = {"version": 0, "nodes": {}}

    def node(name):
        news = ada("GET", "live", after=seen["version"], wait=5)
        assert news["whole"] == (seen["version"] == 0) and (news["whole"] or "automatic" not in news["parts"])
        seen.update(version=news["version"], nodes={**seen["nodes"], **news["nodes"]})
        return seen["nodes"].get(name) or {}

    assert node("head")["memory"] is not None
    name = "$(touch ran);`x` <img src=x>"
    job = ada("POST", "jobs", "#SBATCH --mem=3G\nhead -c 400M /dev/zero >/tmp/x; echo begun\n"
              "python3 -c 'x = b\"x\" * 900_000_000\nwhile True: pass'", name=name)["id"]
    eventually(lambda: (node("small-1").get("cpu") or 0) > 3 and node("small-1")["memory"] > 20)
    assert (node("small-1")["state"], node("small-1")["disk"]) == ("busy", 10)
    assert node("small-1")["why"] == "it is running a job" and node("login-1")["disk"] == 0
    output = ada.ask("GET", f"jobs/{job}/output", **{"from": 2})
    assert (output.body, output.headers["Muster-Next"]) == (b"gun\n", "6")

    assert bob("GET", "live")["own_job_changes"] == 0 < ada("GET", "live")["own_job_changes"]
    began = time.monotonic()
    calm = bob("GET", "live", wait=5, own_job_changes=0)
    assert time.monotonic() - began >= 3
    bobs = bob("POST", "jobs", "#SBATCH --hold --array=1-3\ntrue")["id"]
    eventually(lambda: bob("GET", "live", after=calm["version"], wait=25, own_job_changes=0)["own_job_changes"] > 0)
    assert "held" in bob("GET", f"why/{bobs}")["why"]
    for label in (f"{bobs}_1,{job}", f"{bobs}_[1],{job}", f"{bobs}_1%20{job}"):
        assert bob.ask("DELETE", f"jobs/{label}").status in (400, 404)
    assert [(each["name"], each["state"]) for each in lab("GET", "jobs", search="IMG")["jobs"]] == [(name, "running")]
    assert lab("GET", "jobs", skip=1, limit=1) == {"total": 2, "jobs": ada("GET", "jobs", show="open")["jobs"]}
    metrics = {(sample.name, *sorted(sample.labels.values())): sample.value
               for family in text_string_to_metric_families(lab("GET", "/metrics").decode())
               for sample in family.samples}
    assert metrics["muster_nodes", "busy", "lab", "small"] == metrics["muster_cluster_up", "lab"] == 1
    assert metrics["muster_jobs", "lab", "waiting"] == 3
    assert ada("DELETE", f"jobs/{job}")["cancelled"]

    terminal = ada.terminal("small-1")
    assert terminal.sh("echo $USER $HOSTNAME $PWD $TERM $(stty size) $(ls)") == (
        f"ada small-1 /home/ada xterm-256color 30 200 slurm-{job}.out")
    terminal.socket.send("150 40")
    eventually(lambda: terminal.sh("stty size") == "40 150")
    terminal.type("sleep 600 & echo sleeping $((6 * 7)); fg\n")
    terminal.until("sleeping 42")
    terminal.socket.close()
    eventually(lambda: muster.sh("ssh small-1 pgrep -c -u ada || :") == "0")
    assert ada.ask("GET", "nodes/head/terminal").status == 400 and ada.ask("GET", "nodes/-oX/terminal").status == 404

    muster.up(idle="0s")
    eventually(lambda: not node("small-1"))
    steps = ada("GET", "census", seconds=600)["steps"]
    assert len(steps) == 120 and max(step["busy"] for step in steps) == 1 and steps[0]["busy"] == 0
    with contextlib.closing(ada.connect()) as connection:
        connection.request("GET", ada.place("census", {}), None, {**ada.proof(), "Accept-Encoding": "gzip, deflate"})
        assert zlib.decompress(connection.getresponse().read()).startswith(b'{"step_s"')
