"""A service's webhook endpoint, on a free loopback port."""

import base64
import hashlib
import hmac
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_KEY = b"a signing key for tests, 32 long"
SECRET = "whsec_" + base64.b64encode(_KEY).decode()


class WebhookServer(ThreadingHTTPServer):
    """Answers with `status`, or never if that is None. `calls` has each one's id, its body and that status."""

    request_queue_size = 128

    def __init__(self, status=204):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook?token=hush"
        self.status = status
        self.calls = []
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def accepted(self):
        return [body for _, body, status in self.calls if status == 204]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        signed = f"{self.headers['webhook-id']}.{self.headers['webhook-timestamp']}.".encode() + body
        expected = "v1," + base64.b64encode(hmac.new(_KEY, signed, hashlib.sha256).digest()).decode()
        status = self.server.status if self.headers["webhook-signature"] == expected else 401
        self.server.calls.append((self.headers["webhook-id"], json.loads(body), status))
        if status is None:
            self.server.closing.wait()
            return
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *arguments):
        pass
