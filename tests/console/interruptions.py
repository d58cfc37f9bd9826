"""Ways to interrupt a request to the console at a chosen call to Kubernetes."""

import socket
import threading
from contextlib import contextmanager


def is_call(method, text):
    return lambda call: call.method == method and text in call.path


@contextmanager
def sent_by(user, method, path, **content):
    """Sends a request, and hangs up at the end of the block without reading the answer."""
    request = user.build_request(method, path, **content)
    head = [b"%b %b HTTP/1.1" % (method.encode(), request.url.raw_path), *map(b": ".join, request.headers.raw)]
    with socket.create_connection((request.url.host, request.url.port), timeout=60) as connection:
        connection.sendall(b"\r\n".join([*head, b"", request.read()]))
        yield


@contextmanager
def holding(spy, matches, then=None):
    """Holds the matching calls until the block ends, and `then` refuses them. The first sets the event."""
    reached, go_on = threading.Event(), threading.Event()

    def hold(call):
        if not matches(call):
            return None
        reached.set()
        go_on.wait(120)
        return then

    spy.intercept = hold
    try:
        yield reached
    finally:
        spy.intercept = lambda call: None
        go_on.set()
