"""Stands between a console and the API server, to count its calls and to fail or hold chosen ones."""

import json
import ssl
import threading
from base64 import b64decode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import httpx

from tests.console.harness import console_kubeconfig


class Call(NamedTuple):
    """One request that the console made to the API server."""

    method: str
    path: str
    body: bytes


class ApiSpy:
    """`intercept(call)` may block, and may return a status with which to refuse the call."""

    def __init__(self, cluster, folder):
        self.calls = []
        self.replied = []  # Each call with the bytes of its reply.
        self.intercept = lambda call: None
        self.loses_answer = lambda call: False  # The call goes through, and the console gets 504.
        self.before_chunk = lambda call: None  # May block, which makes a watch lag.
        document = json.loads(console_kubeconfig(cluster).read_text())
        target, user = document["clusters"][0]["cluster"], document["users"][0]["user"]
        self._upstream = httpx.Client(
            base_url=target["server"],
            headers={"Authorization": f"Bearer {user['token']}", "Accept-Encoding": "identity"},
            verify=ssl.create_default_context(cadata=b64decode(target["certificate-authority-data"]).decode()),
            timeout=600,
            trust_env=False,
        )
        forward = {f"do_{method}": lambda h: self._forward(h) for method in ("GET", "POST", "PUT", "PATCH", "DELETE")}
        handler = type("Handler", (BaseHTTPRequestHandler,), forward | {"log_message": lambda *_: None})
        self._server = type("Server", (ThreadingHTTPServer,), {"request_queue_size": 128})(("127.0.0.1", 0), handler)
        document["clusters"][0]["cluster"] = {"server": f"http://127.0.0.1:{self._server.server_port}"}
        self.kubeconfig = Path(folder) / "spied-kubeconfig"
        self.kubeconfig.write_text(json.dumps(document))

    def _forward(self, handler):
        call = Call(handler.command, handler.path, handler.rfile.read(int(handler.headers.get("Content-Length", 0))))
        if "watch=true" not in call.path:
            self.calls.append(call)
        headers = {name: handler.headers[name] for name in ("Content-Type", "Accept") if name in handler.headers}
        with suppress(OSError, httpx.TransportError):
            if status := self.intercept(call):
                return handler.send_error(status)
            with self._upstream.stream(call.method, call.path, content=call.body, headers=headers) as reply:
                if self.loses_answer(call):
                    return handler.send_error(504)
                handler.send_response(reply.status_code)
                handler.end_headers()
                size = 0
                for chunk in reply.iter_raw():
                    self.before_chunk(call)
                    size += handler.wfile.write(chunk)
                if "watch=true" not in call.path:
                    self.replied.append((call, size))
        return None

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
