"""What the Python applications of the conformance suite share."""

import hashlib
import threading

released = threading.Event()


def echo(method, rest, query, many, cookies, body):
    return {
        "method": method,
        "rest": rest,
        "query": query,
        "many": [each.strip() for each in ",".join(many).split(",") if each],
        "cookies": dict(cookies),
        "body": hashlib.sha256(body).hexdigest(),
    }


def stream():
    yield "first\n"
    yield "second\n" if released.wait(20) else "never released\n"
