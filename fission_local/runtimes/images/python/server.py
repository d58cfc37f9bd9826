"""Behaves as the server of Fission's python-env image: Flask, one request at a time, on the main thread."""

import importlib
import io
import json
import logging
import os
import selectors
import signal
import socket
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import unquote

# Python runs without its site-packages; this folder holds the image's. The package's own folder comes after it.
sys.path.append(sys.argv.pop())

import flask

METHODS = ["GET", "POST", "PUT", "HEAD", "OPTIONS", "DELETE"]
SOCKET_TIMEOUT = 60
USERFUNC = Path(os.environ["USERFUNCVOL"])
STATE = USERFUNC / "state.json"


def load_file(path: str) -> ModuleType:
    loader = SourceFileLoader("mod", path)
    spec = spec_from_loader("mod", loader)
    assert spec is not None
    sys.modules["mod"] = module = module_from_spec(spec)
    loader.exec_module(module)
    return module


class Server(flask.Flask):
    """Loads a function whenever it is asked to, and loads the last one again after a container restart."""

    def __init__(self) -> None:
        super().__init__(__name__)
        self.handler: Callable[[], Any] | None = None
        if STATE.exists():  # With no request and no application context, and before there are routes.
            self.load(json.loads(STATE.read_bytes()))
        self.post("/specialize")(self.specialize)
        self.post("/v2/specialize")(self.specialize_v2)
        self.get("/healthz")(lambda: "")
        for rule in ("/", "/<path:path>"):
            self.add_url_rule(rule, view_func=self.call, methods=METHODS)

    def specialize(self) -> str:
        self.handler = load_file(str(USERFUNC / "user")).main
        return ""

    def specialize_v2(self) -> str:
        self.load(load_request := flask.request.get_json())
        STATE.write_text(json.dumps(load_request))
        return ""

    def load(self, load_request: dict[str, str]) -> None:
        module_name, dot, function_name = (load_request["functionName"] or "main").rpartition(".")
        if Path(load_request["filepath"]).is_dir():
            sys.path.append(load_request["filepath"])
            module = importlib.import_module(module_name if dot else "main")
        else:
            module = load_file(load_request["filepath"])
        self.handler = getattr(module, function_name)

    def call(self, path: str = "") -> Any:
        if self.handler is None:
            flask.abort(500)
        return self.handler()


def read_chunks(stream: io.BufferedReader) -> bytes:
    chunks = []
    while size := int(stream.readline().split(b";")[0], 16):
        chunks.append(stream.read(size))
        stream.readline()
    while stream.readline().strip():
        pass
    return b"".join(chunks)


def read_request(client: socket.socket, stream: io.BufferedReader) -> dict[str, Any]:
    """The next request as a WSGI environment. Raises ValueError at the end of the connection."""
    method, target, protocol = stream.readline().decode("latin-1").rstrip("\r\n").split(" ")
    path, _, query = target.partition("?")
    environ: dict[str, Any] = {}
    while line := stream.readline().decode("latin-1").rstrip("\r\n"):
        name, _, value = line.partition(":")
        if "_" not in name:
            key = name.upper().replace("-", "_")
            key = key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"
            environ[key] = f"{environ[key]},{value.strip()}" if key in environ else value.strip()
    if environ.get("HTTP_EXPECT", "").lower() == "100-continue":
        client.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
    chunked = environ.get("HTTP_TRANSFER_ENCODING") == "chunked"
    body = read_chunks(stream) if chunked else stream.read(int(environ.get("CONTENT_LENGTH", 0)))
    return environ | {
        "REQUEST_METHOD": method,
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote(path, "latin-1"),
        "QUERY_STRING": query,
        "SERVER_NAME": "127.0.0.1",
        "SERVER_PORT": str(client.getsockname()[1]),
        "SERVER_PROTOCOL": protocol,
        "REMOTE_ADDR": "127.0.0.1",
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": "http",
        "wsgi.input": io.BytesIO(body),
        "wsgi.input_terminated": True,
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": False,
        "wsgi.multiprocess": True,
        "wsgi.run_once": False,
    }


def respond(client: socket.socket, environ: dict[str, Any]) -> None:
    head: list[str] = []

    def start_response(status: str, headers: list[tuple[str, str]], exc_info: object = None) -> Any:
        head[:] = [f"HTTP/1.1 {status}", *(f"{name}: {value}" for name, value in headers)]

    body = app(environ, start_response)
    try:
        bodiless = environ["REQUEST_METHOD"] == "HEAD" or head[0].split()[1] in ("204", "304")
        if bodiless or any(line.lower().startswith("content-length:") for line in head):
            client.sendall("\r\n".join([*head, "", ""]).encode("latin-1") + b"".join(body))
            return
        client.sendall("\r\n".join([*head, "Transfer-Encoding: chunked", "", ""]).encode("latin-1"))
        for chunk in filter(None, body):
            client.sendall(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        client.sendall(b"0\r\n\r\n")
    finally:
        getattr(body, "close", lambda: None)()


def serve_one(client: socket.socket, stream: io.BufferedReader) -> bool:
    """Answers one request, and says whether the connection stays open."""
    try:
        environ = read_request(client, stream)
    except (OSError, ValueError):
        return False
    try:
        respond(client, environ)
    except Exception:
        app.logger.exception("The reply could not be sent")
        return False
    return bool(environ["SERVER_PROTOCOL"] == "HTTP/1.1" and environ.get("HTTP_CONNECTION", "").lower() != "close")


def shut_down(*_: object) -> None:
    STATE.unlink(missing_ok=True)
    sys.exit(1)


def serve_forever(port: int) -> None:
    listener = socket.create_server(("127.0.0.1", port), backlog=1024)
    selector = selectors.DefaultSelector()
    selector.register(listener, selectors.EVENT_READ)
    while True:
        for key, _ in selector.select():
            if key.fileobj is listener:
                client, _ = listener.accept()
                client.settimeout(SOCKET_TIMEOUT)
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                selector.register(client, selectors.EVENT_READ, (client, client.makefile("rb")))
            elif not serve_one(*key.data):
                selector.unregister(key.fileobj)
                for opened in key.data:
                    opened.close()


if __name__ == "__main__":
    # The real server has it loaded before any function, so a package's own copy does not win.
    importlib.import_module("requests")
    logging.getLogger().setLevel(logging.DEBUG)
    USERFUNC.mkdir(exist_ok=True)
    app = Server()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, shut_down)
    serve_forever(int(os.environ["RUNTIME_PORT"]))
