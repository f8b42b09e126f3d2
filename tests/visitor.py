"""Callers of the web API. Every answer that they get is held to the API's description."""

import contextlib
import dataclasses
import http.client
import json
import os
import re
import ssl
import subprocess
import urllib.parse

import jsonschema
import websocket

from driver import REPOSITORY, eventually

DESCRIPTION = json.loads((REPOSITORY / "build/web/openapi.json").read_text())
OPERATIONS = [(method.upper(), path, operation) for path, methods in DESCRIPTION["paths"].items()
              for method, operation in methods.items()]
PASSWORD = "correct horse battery"


@dataclasses.dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def check_described(method, path, answer):
    for verb, pattern, operation in OPERATIONS:
        if verb != method or not re.fullmatch(re.sub(r"{\w+}", "[^/]+", pattern), path):
            continue
        responses = operation["responses"]
        assert answer.status >= 400 or answer.status == 206 or str(answer.status) in responses, (path, answer)
        content = responses.get(str(answer.status), responses["default"]).get("content", {})
        if "application/json" in content and answer.status not in (206, 416):
            schema = {**content["application/json"]["schema"], "components": DESCRIPTION["components"]}
            jsonschema.Draft202012Validator(schema).validate(answer.json)


class Visitor:
    """A path that does not start with a slash is under the cluster."""

    def __init__(self, url, token=None, cluster="lab", source=None):
        self.url, self.token, self.cluster, self.source, self.cookies = url, token, cluster, source, {}

    def another(self, token=None, **more):
        return Visitor(self.url, token, **{"cluster": self.cluster, **more})

    def connect(self):
        parts = urllib.parse.urlsplit(self.url)
        options = {"timeout": 300, "source_address": (self.source, 0) if self.source else None}
        if parts.scheme == "http":
            return http.client.HTTPConnection(parts.netloc, **options)
        return http.client.HTTPSConnection(parts.netloc, context=ssl._create_unverified_context(), **options)

    def proof(self):
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        return {"Authorization": f"Bearer {self.token}"} if self.token else {"Cookie": cookies}

    def place(self, path, query):
        path = path if path.startswith("/") else f"/api/v1/clusters/{self.cluster}/{path}".rstrip("/")
        return path + ("?" + urllib.parse.urlencode(query, quote_via=urllib.parse.quote) if query else "")

    def ask(self, method, place, body=None, headers=None, **query):
        place = self.place(place, query)
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, place, json.dumps(body) if isinstance(body, dict) else body,
                               {**self.proof(), **(headers or {})})
            response = connection.getresponse()
            answer = Answer(response.status, response.headers, response.read())
        for cookie in answer.headers.get_all("Set-Cookie", []):
            self.cookies.update([cookie.split(";")[0].split("=")])
        check_described(method, place.split("?")[0], answer)
        return answer

    def __call__(self, method, place, body=None, **query):
        answer = self.ask(method, place, body, **query)
        assert answer.status < 300, answer
        return answer.json if answer.headers["Content-Type"] == "application/json" else answer.body

    def sign_in(self, user, password=PASSWORD):
        self("POST", "/api/v1/session", {"user": user, "password": password})
        return self

    def accept(self, link):
        self("POST", "/api/v1/session/invitation", {"invitation": link.split("/")[-1], "password": PASSWORD})
        return self

    def summary(self):
        return next((each for each in self("GET", "/api/v1/clusters")["clusters"] if each["name"] == self.cluster),
                    None)

    def settled(self, seconds=120):
        """The cluster, once what was begun has ended."""
        eventually(lambda: not ((self.summary() or {}).get("operation") or {}).get("running"), seconds)
        return self.summary()

    def run(self, script, **query):
        """What it printed, as a job."""
        job = self("POST", "jobs", script, **query)["id"]
        eventually(lambda: self("GET", f"jobs/{job}", wait=1)["ended"], 600)
        return self("GET", f"jobs/{job}/output").decode().strip()

    def terminal(self, node="login-1", origin=None):
        return Terminal(websocket.create_connection(
            self.url.replace("http", "ws") + self.place(f"nodes/{node}/terminal", {"columns": 200, "rows": 30}),
            header=self.proof(), origin=origin or self.url, timeout=120, sslopt={"cert_reqs": ssl.CERT_NONE}))


class Terminal:
    def __init__(self, socket):
        self.socket = socket

    def type(self, text):
        self.socket.send_binary(text.encode())

    def until(self, pattern):
        screen = ""
        while not (found := re.search(pattern, screen, re.DOTALL)):
            piece = self.socket.recv()
            assert piece, f"it closed after: {screen}"
            screen += piece.decode(errors="replace")
        return found

    def sh(self, command):
        self.type(f"echo \"<$((1))|$({{ {command}; }} 2>&1)|$((2))>\"\n")
        return self.until(r"<1\|(.*?)\|2>").group(1).replace("\r", "")

    def await_end(self):
        with contextlib.suppress(websocket.WebSocketConnectionClosedException, ConnectionError):
            while self.socket.recv():
                pass


def browse(name, link, size="desktop"):
    """Runs one of the tests in web/tests that begin at a link."""
    subprocess.run(["npx", "playwright", "test", f"{name}.spec.js", "--project", size], cwd=REPOSITORY / "web",
                   env={**os.environ, "LINK": link, "OUTPUT": name}, check=True)


@contextlib.contextmanager
def serving(muster, *options):
    """Runs `muster web`, and gives its operator."""
    log = muster.folder / "web.log"
    with open(log, "a") as errors, subprocess.Popen(
            muster.prefix + ["web", "--json", *(() if "--listen" in options else ("--listen", "127.0.0.1:0")),
                             *options],
            cwd=muster.folder, env=muster.env, stdout=subprocess.PIPE, stderr=errors) as server:
        try:
            line = server.stdout.readline()
            assert line, log.read_text()
            said = json.loads(line)
            operator = Visitor(re.sub(r"//[a-z.]+:", "//127.0.0.1:", said["url"]))
            operator.said, operator.log, operator.pid = said, log, server.pid
            assert operator.ask("GET", said["link"].removeprefix(said["url"])).headers["Location"] == "/"
            yield operator
        finally:
            server.terminate()
