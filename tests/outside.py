"""Servers outside the cluster, on the address that scripts/isolated.sh sets up for that."""

import base64
import contextlib
import email
import email.policy
import http.server
import json
import socketserver
import threading

ADDRESS = "198.51.100.7"
REPLIES = {b"EHLO": b"250-hello\r\n250 AUTH PLAIN\r\n", b"AUTH": b"235 welcome\r\n"}


class Web(http.server.BaseHTTPRequestHandler):
    """Takes webhooks, and serves `files`: bytes, a status, a place to redirect to, or an event to wait for first."""

    def do_POST(self):
        self.server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.answer(200)

    def do_PUT(self):
        while self.rfile.read1(1 << 20):
            pass

    def do_GET(self):
        found = self.server.files.get(self.path.split("?")[0], 404)
        if isinstance(found, tuple):
            found[0].wait()
            found = found[1]
        if isinstance(found, str):
            self.answer(302, Location=found)
        else:
            self.answer(*((found,) if isinstance(found, int) else (200, found)))

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *words):
        pass


class Mail(socketserver.StreamRequestHandler):
    def handle(self):
        recipients = []
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.startswith(b"RCPT"):
                recipients.append(line.decode().split("<")[1].split(">")[0])
            if line.startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.posts.append((recipients, email.message_from_bytes(text, policy=email.policy.SMTP)))
            if line.startswith(b"AUTH"):
                self.wfile.write(b"334 \r\n")
                self.server.logins.append(base64.b64decode(self.rfile.readline()).split(b"\0")[1:])
            self.wfile.write(b"550 unknown\r\n" if b"<nobody@" in line else REPLIES.get(line[:4], b"250 fine\r\n"))


@contextlib.contextmanager
def serving(handler, tls=None):
    with socketserver.ThreadingTCPServer((ADDRESS, 0), handler) as server:
        server.daemon_threads, server.posts, server.logins, server.files = True, [], [], {}
        server.url = f"{'http' if handler is Web else 'smtp'}://{ADDRESS}:{server.server_address[1]}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()
