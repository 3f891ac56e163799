"""A service's own recipient directory, on a free loopback port."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    client_port: int


class DirectoryServer:
    """Serves `/users/ID` from its own thread while the `with` block lasts."""

    def __init__(self, tls=None):
        self.requests = []
        self._tls = tls
        self._replies = {}
        self._closing = threading.Event()

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.directory = self
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        scheme = "https" if self._tls else "http"
        self.url_template = f"{scheme}://127.0.0.1:{self._server.server_port}/users/{{user_id}}"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

    def add(self, recipient):
        person = {
            "email": recipient.email,
            "name": recipient.name,
            "language": recipient.language,
            "opted_out": sorted(recipient.opted_out),
            "opted_in": sorted(recipient.opted_in),
        }
        self.answer(recipient.user_id, person)

    def answer(self, user_id, body, status=200, headers=None):
        """`body` is sent as it is if it is bytes, and otherwise as JSON."""
        self._replies[user_id] = (status, headers or {}, body if isinstance(body, bytes) else json.dumps(body).encode())

    def never_answer(self, user_id):
        self._replies[user_id] = None


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        directory = self.server.directory
        directory.requests.append(Request(self.path, dict(self.headers), self.client_address[1]))
        reply = directory._replies.get(unquote(self.path.removeprefix("/users/")), (404, {}, b"{}"))
        if reply is None:
            directory._closing.wait()
            self.close_connection = True
            return
        status, headers, body = reply
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
