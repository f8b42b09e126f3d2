"""Outside providers that misbehave, and those of plain OAuth 2. The browser tests use a real OpenID provider."""

import base64
import hashlib
import http.server
import json
import subprocess
import threading
import time
import urllib.parse

import pytest


def b64(data):
    return base64.urlsafe_b64encode(data
                                    if isinstance(data, bytes) else json.dumps(data).encode()).rstrip(b"=").decode()


class Provider(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        allowed = self.headers["Authorization"] == "Bearer access"
        self.answer({
            "/.well-known/openid-configuration": {"issuer": server.url,
                                                  "authorization_endpoint": server.url + "/authorize",
                                                  "token_endpoint": server.url + "/token",
                                                  "jwks_uri": server.url + "/keys"},
            "/keys": {"keys": [{"kty": "EC"}, {"kty": "RSA", "n": b64(server.modulus), "e": "AQAB"}]},
            "/user": allowed and {"id": 583231}, "/me": allowed and {"id": "101"}, "/2/me": allowed
            and {"data": {"id": "7"}},
        }[self.path])

    def do_POST(self):
        server, asked = self.server, self.server.asked
        form = dict(urllib.parse.parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        in_header = self.headers["Authorization"] == "Basic " + base64.b64encode(b"client:hush-hush").decode()
        right = (b64(hashlib.sha256(form["code_verifier"].encode()).digest()) == asked["code_challenge"]
                 and form["redirect_uri"] == asked["redirect_uri"] and form["code"] == "the code"
                 and (form.get("client_secret") == "hush-hush" if server.way in ("github", "facebook") else in_header))
        claims = {"iss": server.url, "aud": ["client"], "sub": "ada", "exp": time.time() + 60,
                  "nonce": asked.get("nonce")}
        faults = dict(server.faults)
        key, algorithm = faults.pop("key", "right"), faults.pop("alg", "RS256")
        text = b64({"alg": algorithm}) + "." + b64({**claims, **faults})
        signature = subprocess.run(["openssl", "dgst", "-sha256", "-sign", server.folder / key], input=text.encode(),
                                   capture_output=True).stdout
        self.answer({"access_token": "access", "id_token": f"{text}.{b64(signature)}"}
                    if right else {"error": "invalid_grant"})

    def answer(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *words):
        pass


@pytest.fixture
def provider(muster, lab, tmp_path):
    for key in ("right", "wrong"):
        subprocess.run(["openssl", "genrsa", "-out", tmp_path / key, "2048"], check=True)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.url, server.folder = f"http://127.0.0.1:{server.server_address[1]}", tmp_path
        server.modulus = bytes.fromhex(subprocess.check_output(
            ["openssl", "rsa", "-in", tmp_path / "right", "-noout", "-modulus"], text=True).split("=")[1])
        client = {"client_id": "client", "client_secret": "hush-hush"}
        ways = {name: {**client, "token_url": server.url + "/token", "profile_url": server.url + path}
                for name, path in (("github", "/user"), ("facebook", "/me"), ("x", "/2/me"))}
        muster.up(web=json.dumps({"sign_in": {"campus": {**client, "issuer": server.url}, **ways}}))
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def detour(browser, provider, way, faults=None, finisher=None, **more):
    """Where the browser ends up."""
    url = browser("POST", "/api/v1/session/outside", {"way": way, **more})["url"]
    provider.way, provider.faults, provider.sent_to = way, faults or {}, url.split("?")[0]
    provider.asked = dict(urllib.parse.parse_qsl(url.split("?")[1]))
    assert provider.asked["code_challenge_method"] == "S256"
    answer = (finisher or browser).ask("GET", "/auth/callback", headers={"Sec-Fetch-Site": "cross-site"},
                                       code="the code", state=provider.asked["state"])
    return answer.headers["Location"].removeprefix("/#/sign-in/")


def test_an_outside_identity_gets_in_only_if_it_was_invited_and_all_is_in_order(muster, lab, provider):
    muster("user", "add", "ada")
    invitation = muster("user", "invite", "ada").strip().split("/")[-1]
    ada = lab.another()
    assert detour(ada, provider, "campus") == "uninvited"
    for faults in ({"key": "wrong"}, {"alg": "none"}, {"iss": "https://elsewhere.example"}, {"aud": "another"},
                   {"azp": "another"}, {"exp": time.time() - 120}, {"nonce": "old"}, {"sub": ""}):
        assert detour(ada, provider, "campus", faults, invitation=invitation) == "failed", faults
    assert detour(lab.another(), provider, "campus", finisher=ada, invitation=invitation) == "stale"
    assert ada.ask("GET", "status").status == 401

    assert detour(ada, provider, "campus", invitation=invitation) == "/" and ada.summary()["user"] == "ada"
    assert "stale" in ada.ask("GET", "/auth/callback", code="the code",
                              state=provider.asked["state"]).headers["Location"]
    assert detour(lab.another(), provider, "campus", {"sub": "eve"}) == "uninvited"
    assert detour(lab.join("bob"), provider, "campus", link=True) == "taken"
    for way, page in (("github", "https://github.com/login/oauth/authorize"), ("x", "https://x.com/i/oauth2/authorize"),
                      ("facebook", "https://www.facebook.com/dialog/oauth")):
        later = lab.another()
        assert (detour(later, provider, way), provider.sent_to) == ("uninvited", page)
        assert detour(ada, provider, way, link=True) == detour(later, provider, way) == "/"
        assert later.summary()["user"] == "ada"

    linked = {each["label"]: each["id"] for each in ada("GET", "people/ada")["identities"]}
    ada("DELETE", f"people/ada/identities/{linked['GitHub']}")
    assert detour(lab.another(), provider, "github") == "uninvited"
    muster("user", "remove", "ada", "--yes")
    assert detour(lab.another(), provider, "campus") == "uninvited"
    assert "hush-hush" not in lab.log.read_text() + muster("events") + muster("audit") + str(ada("GET",
                                                                                                 "/api/v1/session"))
