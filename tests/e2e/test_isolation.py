import contextlib
import os
import pathlib
import socket

import pytest


@contextlib.contextmanager
def server():
    """Listens on every address of the tests' own network namespace."""
    with socket.create_server(("0.0.0.0", 0)) as listener:
        yield listener.getsockname()[1]


def reaches(muster, address, port, *options):
    probe = f"timeout 5 bash -c ': </dev/tcp/{address}/{port}' 2>/dev/null && echo yes || echo no"
    return muster(*options, "exec", "--", "srun", "bash", "-c", probe).strip() == "yes"


def test_each_node_has_its_own_namespaces_and_shares_home_and_shared(anyone):
    anyone.up()
    anyone.sh("echo a >~/in-home; echo b >/shared/in-shared; touch /tmp/on-login")
    probe = "echo $(readlink /proc/self/ns/{net,uts,mnt,pid}) $(hostname -I) $(ls -A /tmp | grep -c login) $(cat "
    rows = [line.split() for line in anyone("exec", "--", "srun", "-N2", "bash", "-c",
                                            probe + "~/in-home /shared/in-shared)").splitlines()]
    assert len({word for row in rows for word in row[:5]}) == 10
    assert [row[5:] for row in rows] == [["0", "a", "b"]] * 2


def test_a_job_sees_the_hosts_software_and_nothing_private(anyone):
    anyone.write("secret", "x")
    anyone.up(idle="1m")
    job = anyone.sbatch("sleep 600")
    anyone.await_job(job, "running")
    host_homes = [str(path) for path in pathlib.Path("/home").iterdir() if path.name != anyone.json("status")["user"]]
    hidden = [str(anyone.home), str(anyone.folder), "/var/lib/muster", "/run/muster", "/volume/state", *host_homes]
    existing = 'for p; do test -e "$p" && echo "$p"; done; true'
    assert anyone("exec", "--", "srun", "sh", "-c", existing, "-", "/usr/bin", *hidden) == "/usr/bin\n"
    assert anyone.sh("srun ls -A /root") == ""
    assert anyone.sh("srun sh -c 'cat /proc/*/environ 2>/dev/null | grep -c hunter2; true'") == "0"
    assert "Free Software Foundation" in anyone.sh("srun g++ --version")
    for path in ("/usr/x", "/x", "/etc/muster/x", "/.host/etc/x"):
        assert anyone.attempt("exec", "--", "srun", "touch", path).returncode == 1, path
    assert anyone.attempt("exec", "--", "srun", "cat", "/.host/etc/shadow").returncode == 1
    assert anyone.attempt("exec", "--", "ssh", "head", "true").returncode == 255
    for pid in anyone.family()[1]:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            ids = next(line for line in open(f"/proc/{pid}/status") if line.startswith("Uid:")).split()[1:]
            assert "0" not in ids


def test_a_job_cannot_enrol_as_its_node(muster):
    muster.up()
    request = r"exec 3<>/dev/tcp/head/469; printf 'POST /enrol?nonce=0123456789abcdef HTTP/1.1\r\n\r\n' >&3; cat <&3"
    answer = muster("exec", "--", "srun", "bash", "-c", request)
    assert "already enrolled" in answer and "munge" not in answer


def test_nodes_reach_the_outside_but_not_loopback_or_link_local(anyone):
    muster = anyone
    if not os.access("/dev/net/tun", os.W_OK):
        pytest.skip("/dev/net/tun is closed to this user")
    if muster.account:
        # Debian's udev opens the device to everybody. A machine without udev gets such a one for these commands alone.
        muster.prefix[:0] = ["unshare", "--mount", "sh", "-c",
                             'mount -t tmpfs tmpfs /dev/net && mknod -m 666 /dev/net/tun c 10 200 && exec "$@"', "sh"]
    muster.up(idle="1m")
    with server() as port:
        assert reaches(muster, "198.51.100.7", port)
        for address in ("127.0.0.1", "169.254.7.7", "10.230.0.2", "10.230.0.3", "10.231.0.1"):
            assert not reaches(muster, address, port), address
        muster.up(idle="1m", internet="false")
        assert not reaches(muster, "198.51.100.7", port)
        muster.up(idle="1m")
        assert reaches(muster, "198.51.100.7", port)


def test_two_clusters_coexist(anyone):
    anyone.up("a: {}", name="one")
    anyone.up("b: {}", name="two")
    anyone.sh("touch /shared/mine", "-c", "one")
    assert anyone.sh("srun hostname; ls /shared", "-c", "two") == "b-1"
    ambiguous = anyone.attempt("status")
    assert ambiguous.returncode == 2 and "one, two" in ambiguous.stderr
    anyone("down", "-c", "two", "--yes")
    assert anyone.sh("srun hostname; ls /shared") == "a-1\nmine"
