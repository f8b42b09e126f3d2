"""Accounts, as the nodes have them."""

import csv
import io
import subprocess

from driver import eventually
from visitor import PASSWORD, serving


def refusal(muster, *words, stdin=""):
    result = muster.attempt(*words, stdin=stdin)
    assert result.returncode == 2, result
    return result.stderr


def test_an_account_is_on_every_node_at_once_with_a_private_home_and_projects(muster, lab):
    muster.sh("srun -N2 true; echo secret >own")
    ada, bob = lab.join("ada", "--name", "Ada: $(Lovelace)"), lab.join("bob")
    assert muster.sh("srun -N2 getent passwd ada").splitlines() == [
        "ada:x:10001:10001:Ada $(Lovelace):/home/ada:/bin/bash"] * 2
    assert ada.run("srun id -un; ssh small-2 id -un; stat -c '%U %a' ~; cat /home/researcher/own").splitlines() == [
        "ada", "ada", "ada 700", "cat: /home/researcher/own: Permission denied"]
    assert muster.attempt("exec", "--", "ls", "/home/ada").returncode == 2

    muster("project", "add", "optics", "ada", "researcher")
    assert ada.run("mkdir /shared/optics/run; echo a >/shared/optics/run/data; id -Gn") == "ada optics"
    ada("PUT", "file", b"b\n", path="/shared/optics/sent")
    assert muster.sh("cd /shared/optics; echo c >>run/data; echo d >>sent; cat run/data sent").split() == list("acbd")
    assert "Permission denied" in bob.run("ls /shared/optics") and bob("GET", "projects")["projects"] == []
    assert ada.ask("DELETE", "file",
                   path="/shared/optics").status == 403 and muster.sh("ls /shared/optics") == "run\nsent"
    muster("project", "remove", "optics", "ada")
    assert "Permission denied" in ada.run("ls /shared/optics")
    assert ada.ask("GET", "folder", path="/shared/optics").status == 403
    bob.run("ln -s /home/ada /shared/trap")
    assert "/shared/trap already exists" in refusal(muster, "project", "add", "trap", "bob")

    muster("project", "remove", "optics")
    assert "--restore" in refusal(muster, "project", "add", "optics", "bob")
    muster("project", "add", "optics", "researcher", "--restore")

    muster("pause", "--yes")
    muster("resume")
    eventually(lambda: lab.summary()["state"] == "running")
    assert bob.run("id -un") == "bob" and muster.json("project", "list")[0]["members"] == ["researcher"]


def test_administrators_have_sudo_with_their_password_and_keys_let_people_in(muster, lab):
    ada, bob = lab.join("ada", "--admin"), lab.join("bob")
    sudo = f"echo '{PASSWORD}' | sudo -kS -p '' id -un"
    assert ada.run(sudo) == "root"
    assert "root" not in ada.run("sudo -n id -un") and "root" not in bob.run(sudo)
    muster("user", "password", stdin=PASSWORD + "\r\n")
    assert muster.sh(sudo) == "root"
    (invited,) = ada("POST", "invitations", {"users": ["bob"]})["invitations"]
    muster("user", "set", "ada", "--role", "member")
    assert "root" not in ada.run(sudo) and ada.ask("GET", "people").status == 403
    muster("user", "remove", "ada", "--yes")
    assert bob.ask("POST", "/api/v1/session/invitation", {"invitation": invited["invitation"]}).status == 404

    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", muster.folder / "key"], check=True)
    muster.write("config", muster("ssh-config"))
    ssh = ["ssh", "-F", "config", "-i", "key", "-oBatchMode=yes", "bob@lab", "id -un"]
    assert "private key" in refusal(muster, "user", "set", "bob", "--key", "key")
    (key,) = muster.json("user", "set", "bob", "--key", "key.pub")["keys"]
    assert subprocess.run(ssh, cwd=muster.folder, capture_output=True).stdout == b"bob\n"
    muster("user", "set", "bob", "--remove-key", key["id"])
    assert subprocess.run(ssh, cwd=muster.folder, capture_output=True).returncode == 255


def test_removal_ends_every_way_in_at_once_and_keeps_the_files(muster, lab):
    bob = lab.join("bob")
    script = lab.another(muster("token", "add", "script", "--user", "bob").strip())
    job = script("POST", "jobs", "echo kept >result; sleep 600")["id"]
    held = script("POST", "jobs", "#SBATCH --hold\ntrue")["id"]
    muster.await_job(job, "running")
    terminal = bob.terminal("small-1")
    terminal.sh("setsid nohup sleep 600 &>/dev/null & echo exit >>~/.bashrc")
    link = muster("user", "invite", "bob").strip()

    assert "/home/bob is kept" in refusal(muster, "user", "remove", "bob")
    muster("user", "remove", "bob", "--yes")
    assert muster.sh("for node in login-1 small-1; do ssh $node pgrep -c -u bob || :; done").split() == ["0", "0"]
    terminal.await_end()
    for former in (bob, script):
        assert [former.ask("GET", place).status for place in ("folder", "/api/v1/clusters")] == [401, 401]
    assert lab.another().ask("POST", "/api/v1/session", {"user": "bob", "password": PASSWORD}).status == 401
    assert lab.another().ask("POST", "/api/v1/session/invitation", {"invitation": link.split("/")[-1]}).status == 404
    assert [muster.await_job(each, "cancelled")["user"] for each in (job, held)] == ["bob", "bob"]
    eventually(lambda: [person["user"] for person in muster.json("user", "list")] == ["researcher"])

    assert "--restore" in refusal(muster, "user", "add", "bob")
    assert lab.join("eve").run("id -u; cat /home/bob/result").splitlines() == [
        "10002", "cat: /home/bob/result: Permission denied"]
    assert lab.join("bob", "--restore")("GET", "file", path="result") == b"kept\n"
    assert bob.ask("GET", "folder").status == 401
    assert "cannot be removed" in refusal(muster, "user", "remove", "researcher", "--yes")
    assert ("researcher", "removed bob") in [(each["who"], each["what"]) for each in muster.json("audit")]


def test_a_class_list_adds_everyone_or_nobody_and_gives_links_for_a_spreadsheet(muster, lab):
    rows = 'Last name;First name;E-mail\r\nCurie;Marie;M.Curie@example.org\r\n"=1+1";Émile;emile@example.org\r\n'
    muster.write("bad.csv", (rows + "Oops;;not-an-address\r\n").encode())
    assert "line 4" in refusal(muster, "user", "add", "--csv", "bad.csv") and len(muster.json("user", "list")) == 1
    muster.write("class.csv", ("\ufeff" + rows + ";;\r\n").encode())
    assert muster.json("user", "add", "--csv", "class.csv") == {"added": ["m.curie", "emile"], "existing": [],
                                                                "removed": []}
    for user in ("gone", "js12"):
        muster("user", "add", user, "--email", f"{user}.x@example.org")
        muster("user", "password", user, stdin=PASSWORD)
    muster("user", "remove", "gone", "--yes")
    muster.write("class.csv", (rows + ";;gone.x@example.org\n;;JS12.x@example.org").encode())
    assert muster.json("user", "add", "class.csv") == {
        "added": [], "existing": ["m.curie", "emile", "js12"], "removed": ["gone"]}
    assert "already gone.x@" in refusal(muster, "user", "add", "gone", "--email", "other@example.org", "--restore")
    muster("user", "set", "m.curie", "--name", "=HYPERLINK(1)")
    links = list(csv.DictReader(io.StringIO(muster("user", "invite", "--new"))))
    assert [(row["user"], row["name"]) for row in links] == [("emile", "Émile =1+1"), ("m.curie", "'=HYPERLINK(1)")]
    assert lab.another().accept(links[1]["link"]).run("id -un") == "m.curie"
    assert lab.another().ask("POST", "/api/v1/session/invitation",
                             {"invitation": links[1]["link"].split("/")[-1], "password": PASSWORD}).status == 404
    for name, cause in (("Ada", "'ada'"), ("sshd", "the system's"), ("emile", "already"), ("a;b", "cannot be a name")):
        assert cause in refusal(muster, "user", "add", name)
    assert "at least 10" in refusal(muster, "user", "password", "emile", stdin="short\n")


def test_with_one_user_id_a_second_person_is_refused_and_the_app_keeps_to_the_files(ordinary):
    ordinary.up()
    said = refusal(ordinary, "user", "add", "ada")
    assert "only one user id" in said and "sudo muster up" in said
    ordinary.sh("ln -s /var/lib/muster state; mkdir .ssh; echo 'ProxyCommand touch /shared/ran' >.ssh/config")
    with serving(ordinary) as owner:
        assert owner.summary()["one_user"]
        assert owner.ask("GET", "file", path="state/muster.db").status == 403
        assert owner.ask("PUT", "file", b"x", path="state/x").status == 403
        assert owner.terminal().sh("hostname; ls /shared") == "login-1"
        assert owner.run("echo $HOSTNAME") == "small-1"
