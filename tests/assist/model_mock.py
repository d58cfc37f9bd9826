"""An OpenAI-compatible chat completions server. The last word of the question picks how it behaves."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-not-a-real-key"
PIECES = ["Héllo", "\u2028", " wor\n\nld"]


class Handler(BaseHTTPRequestHandler):
    """Answers one chat completion request."""

    def log_message(self, *_):
        pass

    def begin(self, status, content_type="application/json", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": content_type, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def refuse(self, status, message, **headers):
        self.begin(status, **headers)
        self.wfile.write(json.dumps({"error": {"message": message}}).encode())

    def event(self, document):
        self.wfile.write(f"data: {json.dumps(document, ensure_ascii=False)}\r\n\r\n".encode())

    def delta(self, content=None, finish_reason=None):
        self.event({"choices": [{"index": 0, "delta": {"content": content}, "finish_reason": finish_reason}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((dict(self.headers), body))
        how = body["messages"][-1]["content"].split()[-1]
        if self.path != "/v1/chat/completions" or self.headers["Authorization"] != f"Bearer {KEY}" or how == "denied":
            self.refuse(401, f"Incorrect API key provided: {KEY}")
        elif how == "busy":
            self.refuse(429, "Rate limit reached", **{"Retry-After": "7"})
        elif how == "newer" and "max_tokens" in body:
            self.refuse(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        elif how == "whole":
            self.begin(200)
            self.wfile.write(json.dumps({"choices": [{"message": {"content": "".join(PIECES)}}]}).encode())
        else:
            with suppress(ConnectionError):
                self.stream(how, body)

    def stream(self, how, body):
        self.begin(200, "text/event-stream")
        self.wfile.write(b": OPENROUTER PROCESSING\n\n")
        if how == "silent":
            self.delta("\n", finish_reason="stop")
            self.wfile.write(b"data: [DONE]\n\n")
            return
        self.delta(PIECES[0])
        if how == "held":
            self.server.release.wait(60)
        elif how == "endless":
            try:
                while not self.server.stopping.wait(0.02):
                    self.wfile.write(b": still here\n\n")
            finally:
                self.server.hung_up.set()
        elif how == "cut":
            return
        elif how == "fails":
            self.event({"error": {"message": f"upstream, with {KEY}"}, "choices": [{"finish_reason": "error"}]})
        elif how == "garbage":
            self.event([1])
        for piece in PIECES[1:]:
            self.delta(piece)
        self.delta(finish_reason="length" if how == "long" else "stop")
        if body.get("stream_options", {}).get("include_usage"):
            self.event({"choices": [], "usage": {"total_tokens": int(how) if how.isdecimal() else 42}})
        self.wfile.write(b"data: [DONE]\n\n")


@contextmanager
def running_model():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.requests = []
        server.release, server.hung_up, server.stopping = threading.Event(), threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.release.set()
            server.stopping.set()
            server.shutdown()
