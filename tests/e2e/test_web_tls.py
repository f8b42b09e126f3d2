"""`muster web` beyond loopback."""

import contextlib
import hashlib
import json
import os
import socket
import ssl
import subprocess

import pytest

from driver import eventually
from outside import ADDRESS
from visitor import Visitor, serving


def make_certificate(folder, name):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
                    "-subj",
                    f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}", "-keyout", f"{name}.key", "-out",
                    f"{name}.crt"],
                   cwd=folder, check=True, capture_output=True)


def certificate_at(url, name, trusted=None):
    context = ssl.create_default_context(cadata=trusted) if trusted else ssl._create_unverified_context()
    with contextlib.suppress(ssl.SSLCertVerificationError), context.wrap_socket(
            socket.create_connection(("127.0.0.1", int(url.split(":")[-1]))), server_hostname=name) as connection:
        return connection.getpeercert(binary_form=True)


def test_it_is_always_tls_and_closed_to_other_addresses(muster):
    with serving(muster, "--listen", "0.0.0.0:0") as operator:
        first = operator.said["fingerprint"]
        assert operator.url.startswith("https://") and all(name.startswith("__Host-") for name in operator.cookies)
        assert hashlib.sha256(certificate_at(operator.url, "localhost")).digest().hex(":").upper() == first
        with pytest.raises(ConnectionError):
            Visitor(operator.url.replace("https", "http")).ask("GET", "/")
    ip = ["/usr/sbin/ip", "address"]
    with serving(muster, "--listen", "0.0.0.0:0", "--allow", "203.0.113.64/26") as operator:
        assert operator.said["fingerprint"] == first
        if os.geteuid() != 0:
            return
        # Only now, or they would count as this machine's own.
        for address in ("203.0.113.65", "203.0.113.129"):
            subprocess.run([*ip, "add", f"{address}/32", "dev", "lo"], check=True)
        try:
            assert operator.another(source="203.0.113.65").ask("GET", "/").status == 200
            with pytest.raises((ssl.SSLError, ConnectionError)):
                operator.another(source="203.0.113.129").ask("GET", "/")
        finally:
            for address in ("203.0.113.65", "203.0.113.129"):
                subprocess.run([*ip, "del", f"{address}/32", "dev", "lo"], check=True)


def test_it_takes_a_certificate_of_your_own(muster):
    for name in ("lab.test", "other.test"):
        make_certificate(muster.folder, name)
    for words, cause in ((["--certificate", "lab.test.crt"], "cannot be used"), (["--listen", "lab:x"], "not an IPv4"),
                         (["--certificate", "lab.test.crt,other.test.key"], "cannot be used"),
                         (["--allow", "campus"], "not an address"), (["--acme", "a@example.org"], "needs --name")):
        result = muster.attempt("web", *(["--listen", "0"] if words[0] != "--listen" else []), *words)
        assert result.returncode == 2 and cause in result.stderr, result
    with serving(muster, "--listen", "0.0.0.0:0", "--name", "lab.test", "--certificate",
                 "lab.test.key,lab.test.crt") as app:
        assert certificate_at(app.url, "lab.test", (muster.folder / "lab.test.crt").read_text())
        assert [app.ask("GET", "/", headers={"Host": host}).status for host in ("lab.test", "other.test")] == [200, 403]
        muster.up()
        assert app.settled()["state"] == "running" and app.terminal().sh("hostname") == "login-1"
        app("PUT", "file", b"x" * 20_000_000, path="large")
        assert app("GET", "file", path="large") == b"x" * 20_000_000


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can answer on port 80")
def test_it_gets_a_certificate_by_acme_from_lets_encrypts_test_server(muster):
    make_certificate(muster.folder, "localhost")
    muster.write("pebble.json", json.dumps({"pebble": {
        "listenAddress": "127.0.0.1:14000", "managementListenAddress": "127.0.0.1:15000",
        "certificate": "localhost.crt",
        "privateKey": "localhost.key", "httpPort": 80, "tlsPort": 5001}}))
    with contextlib.ExitStack() as stack:
        for command in (["pebble-challtestsrv", "-dns01", "127.0.0.1:8053", "-defaultIPv4", ADDRESS, "-defaultIPv6", "",
                         "-http01", "", "-https01", "", "-tlsalpn01", "", "-management", "127.0.0.1:8055"],
                        ["pebble", "-config", "pebble.json", "-dnsserver", "127.0.0.1:8053"]):
            peer = stack.enter_context(subprocess.Popen(
                command, cwd=muster.folder,
                env={**os.environ, "PEBBLE_VA_NOSLEEP": "1", "PEBBLE_WFE_NONCEREJECT": "0"}))
            stack.callback(peer.terminate)
        for port in (8053, 14000, 15000):
            eventually(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
        root = Visitor("https://127.0.0.1:15000").ask("GET", "/roots/0").body.decode()
        muster.env.update(MUSTER_ACME_SERVER="https://localhost:14000/dir", LEGO_CA_CERTIFICATES="localhost.crt")
        options = ("--listen", "0.0.0.0:0", "--name", "lab.example.org", "--acme", "pi@example.org")
        with serving(muster, *options) as app:
            first = eventually(lambda: certificate_at(app.url, "lab.example.org", root))
        with serving(muster, *options) as app:
            assert eventually(lambda: certificate_at(app.url, "lab.example.org", root)) == first
