"""`muster cp` and WebDAV."""

import base64
import concurrent.futures
import hashlib
import os
import random
import re
import signal
import subprocess
import urllib.parse
from xml.etree import ElementTree

import pexpect

from driver import REPOSITORY, eventually, processes
from visitor import PASSWORD

ODD = "-a b:c*'\"$(touch x)é[1]%2F&<.txt"


def test_cp_copies_both_ways_and_only_what_has_changed(ordinary):
    muster = ordinary
    muster.up()
    muster.write(f"data/{ODD}", "odd")
    muster.write("data/run.sh", "one")
    (muster.folder / "data/run.sh").chmod(0o700)
    assert muster.json("cp", "data/", ":") == {"files": 2, "bytes": 6, "links": 0}
    assert muster.sh("cat data/-a*; stat -c %a data/run.sh") == "odd700"
    before = (muster.folder / "data/run.sh").stat().st_mtime_ns
    muster.write("data/run.sh", "two")
    os.utime(muster.folder / "data/run.sh", ns=(before, before ^ 1))
    assert muster("cp", "data", "lab:~/") == "Copied 1 file, 3B.\n"
    muster("cp", muster.write("12:30.txt", "noon"), ":/shared/new/name")
    muster("cp", ":data/*.sh", f":data/{ODD}", ":/shared/new/name", "back")
    assert {path.name: path.read_text() for path in (muster.folder / "back").iterdir()} == {
        ODD: "odd", "run.sh": "two", "name": "noon"}

    muster.sh("ln -s /shared/new new")
    assert "1 link without" in muster("cp", ":new", "linked")
    muster("cp", ":./new/", ":data/run.sh", "followed")
    muster("cp", ":data/*.sh", "one")
    assert [(muster.folder / path).read_text() for path in ("followed/new/name", "followed/run.sh", "one/run.sh")] == [
        "noon", "two", "two"]
    muster.write("new/more", "")
    # A newer rsync refuses.
    if (through := muster.attempt("cp", "new", ":")).returncode != 0:
        assert "is a link" in through.stderr
        muster("cp", "new/.", ":new/")
    assert muster.sh("ls /shared/new").split() == ["more", "name"]

    for words, status, cause in ((["data", "elsewhere"], 2, "colon"), ([":a", ":b"], 2, "colon"), ([":"], 2, "colon"),
                                 (["absent", ":"], 2, "no 'absent'"), ([":absent", "."], 1, "No such file"),
                                 (["data", ":/usr/x"], 1, "Read-only")):
        result = muster.attempt("cp", *words)
        assert result.returncode == status and cause in result.stderr and "broke" not in result.stderr, result
    shown = pexpect.run(" ".join(muster.prefix + ["cp", ":data", "again"]), cwd=muster.folder,
                        env={**muster.env, "TERM": "xterm"})
    assert b"100%" in shown


def test_cp_goes_on_by_itself_after_a_broken_connection_and_sends_no_part_twice(muster):
    muster.up()
    content = random.Random(1).randbytes(24 << 20)
    muster.write("large", content)
    # A slow line, and rsync's own account of what it sent.
    muster.write("bin/rsync", f"""
        #!/bin/sh
        mkdir {muster.folder}/once && slow=--bwlimit=4m
        exec /usr/bin/rsync $slow --stats "$@"
        """)
    (muster.folder / "bin/rsync").chmod(0o755)
    muster.env["PATH"] = f"{muster.folder}/bin:{muster.env['PATH']}"
    copy = muster.start("cp", "large", ":")
    home = muster.home / "local/lab/data/home"
    eventually(lambda: any(path.stat().st_size > 12 << 20 for path in home.glob("*/.large*")))
    table = processes()
    (rsync,) = [pid for pid, (_, parent, _) in table.items() if parent == copy.pid]
    (ssh,) = [pid for pid, (_, parent, _) in table.items() if parent == rsync]
    assert not list(home.glob("*/large"))
    os.kill(ssh, signal.SIGKILL)
    said, account = copy.communicate()
    assert said == "Copied 1 file, 24M.\n"
    assert muster.sh("sha256sum large; ls -A | grep -c 'large\\|partial'").split() == [
        hashlib.sha256(content).hexdigest(), "large", "1"]
    assert int(re.findall(r"sent ([\d,]+) bytes", account)[-1].replace(",", "")) < 13 << 20


class Client:
    def __init__(self, lab, user, secret=PASSWORD):
        self.visitor = lab.another()
        self.proof = {"Authorization": "Basic " + base64.b64encode(f"{user}:{secret}".encode()).decode()}

    def ask(self, method, path, body=None, to=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if to:
            headers["Destination"] = f"{self.visitor.url}/dav/lab{urllib.parse.quote(to)}"
        return self.visitor.ask(method, "/dav/lab" + urllib.parse.quote(path), body, {**self.proof, **headers})

    def __call__(self, *words, **more):
        return self.ask(*words, **more).status

    def listing(self, path):
        tree = ElementTree.fromstring(self.ask("PROPFIND", path, Depth="1").body)
        return {urllib.parse.unquote(each.text).removeprefix("/dav/lab") for each in tree.iter("{DAV:}href")}


def test_webdav_passes_litmus_and_serves_rclone(muster, lab):
    in_app = lab.join("ada")
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: Client(lab, "ada")("OPTIONS", "/"), range(8))) == {200}
    said = subprocess.run(["litmus", f"{lab.url}/dav/lab/home/ada/", "ada", PASSWORD], cwd=muster.folder, text=True,
                          env={**muster.env, "TESTS": "basic copymove http"}, capture_output=True).stdout
    assert re.findall(r"of (\d+) tests run: \1 passed", said) == ["16", "13", "4"], said

    def rclone(*words, stdin=None):
        return subprocess.check_output([REPOSITORY / "build/packages/usr/bin/rclone", "--config=", *words],
                                       cwd=muster.folder, env=env, input=stdin, text=True).strip()

    env = {"RCLONE_WEBDAV_URL": f"{lab.url}/dav/lab", "RCLONE_WEBDAV_USER": "ada", "RCLONE_WEBDAV_VENDOR": "owncloud"}
    env["RCLONE_WEBDAV_PASS"] = rclone("obscure", muster("token", "add", "files", "--user", "ada").strip())
    for name in (ODD, *map(str, range(20))):
        muster.write(f"data/{name}", name * 1000)
    rclone("copy", "data", ":webdav:home/ada/data")
    os.utime(muster.folder / muster.write("data/1", "x" * 1000), (5, 5))
    in_app.run("mkdir /shared/set; touch /shared/set/precious; ln -s /shared/set data/set")
    rclone("sync", "data", ":webdav:home/ada/data")
    assert muster.sh("ls /shared/set") == "precious"
    rclone("move", ":webdav:home/ada/data", ":webdav:shared/data")
    rclone("check", "--download", "data", ":webdav:shared/data")
    assert rclone("lsf", ":webdav:") == "home/\nshared/"
    assert muster.sh("stat -c %U /shared/data/* | sort -u") == "ada"
    assert "data/" not in rclone("lsf", ":webdav:home/ada")


def test_webdav_has_the_callers_own_rights_and_loses_nothing(muster, lab):
    in_app, _ = lab.join("ada"), lab.join("bob")
    ada, bob = Client(lab, "ada"), Client(lab, "bob")
    stranger = lab.another().ask("PROPFIND", "/dav/lab/")
    assert stranger.status == 401 and stranger.headers["WWW-Authenticate"].startswith("Basic")
    assert ada.visitor.ask("GET", "status", headers=ada.proof).status == 401
    assert ada("GET", "/home/ada/.bashrc", Origin="https://example.org") == 403
    assert bob("PUT", "/home/bob/private", iter([b"in ", b"chunks" * 50_000])) == 201
    assert bob.ask("GET", "/home/bob/private").body == b"in " + b"chunks" * 50_000
    assert bob.ask("HEAD", "/home/bob/private").headers["Content-Length"] == "300003"

    in_app.run("mkdir -p d/e; echo kept >d/e/f; chmod 750 d/e/f; ln -s /etc/passwd d/out; ln -s d/e alias\n"
               "ln -s /home/bob bob; mkdir odd; mkfifo odd/pipe; ln -s . self")
    for path in ("/home/bob/private", "/home/ada/bob/private", "/home/ada/d/out", "/../../etc/passwd", "/etc/passwd"):
        assert {ada("GET", path), ada("DELETE", path), ada("COPY", path, to="/home/ada/x"), ada("PUT", path, b""),
                ada("MOVE", "/home/ada/d", to=path), ada("LOCK", path, "<lock/>")} == {403}, path
    assert ada("PROPFIND", "/home/bob", Depth="1") == 403 and ada("GET", "/home/ada/a\0b") == 400
    assert ada("MOVE", "/home/ada/alias/f", to="/home/ada/d") == ada("MOVE", "/home/ada/d/e", to="/home/ada/d") == 403
    assert ada("MOVE", "/home/ada/alias/f", to="/home/ada/d/e/f") == 204
    assert ada("COPY", "/home/ada/d", to="/home/ada/self/d/e/in") == 403
    assert ada("COPY", "/home/ada/alias", to="/shared/copy") == 201 and bob("HEAD", "/shared/copy/f") == 403
    assert ada.ask("GET", "/shared/copy/f").body == b"kept\n"
    assert ada("COPY", "/home/ada/odd", to="/home/ada/d") == 400
    assert ada("PUT", "/home/ada/d/e/f", b"x", Content_Range="bytes 1-1/5") == 400
    assert ada("PUT", "/home/ada/d/e/f", b"x", If_Match='"old"') == ada("PUT", "/home/ada/d/e/f", b"",
                                                                        If_None_Match="*") == 412
    assert ada("MOVE", "/home/ada/d", to=f"/shared/{ODD}") == 201
    assert in_app.run("cd /shared/-a*; ls -A . e; cat e/f; stat -c %a e/f; readlink out; ls -A ~ | grep -c '^d$\\|up'"
                      ).split() == [".:", "e", "out", "e:", "f", "kept", "750", "/etc/passwd", "0"]
    assert ada.listing("/shared") >= {"/shared/", f"/shared/{ODD}/"}

    lock = ada.ask("LOCK", "/shared/paper", "<lock/>")
    token = lock.headers["Lock-Token"]
    assert lock.status == 201 and token[1:-1] in "".join(ElementTree.fromstring(lock.body).itertext())
    assert ada("PUT", "/shared/paper", b"") == bob("DELETE", "/shared/paper", If=f"({token})") == 423
    assert ada("PUT", "/shared/paper", b"", If=f"({token})") == 204 and ada("LOCK", "/shared/paper", If=token) == 200
    assert [each("UNLOCK", "/shared/paper", Lock_Token=token) for each in (bob, ada)] == [409, 204]
    assert ada("PUT", "/shared/paper", b"") == 204 and bob("LOCK", "/shared/paper", "<lock/>") == 403

    muster("user", "password", "ada", stdin="another long password\n")
    muster("user", "remove", "bob", "--yes")
    assert ada("OPTIONS", "/") == bob("OPTIONS", "/") == 401
    assert [Client(lab, "eve", "guess")("OPTIONS", "/") for _ in range(6)] == [401] * 5 + [429]


def test_globus_says_why_it_cannot_be_set_up(muster):
    muster.up(internet="false")
    result = muster.attempt("globus")
    assert result.returncode == 1 and "cannot be downloaded" in result.stderr
    assert muster.json("globus", "--stop") == {"running": False}
