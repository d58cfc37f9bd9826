from common import echo, released, stream
from flask import Flask, Response, redirect, request, url_for

METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]


def create_app():
    app = Flask(__name__)

    @app.route("/echo/<path:rest>", methods=METHODS)
    def echoed(rest):
        many = request.headers.getlist("X-Many")
        return echo(request.method, rest, request.args.getlist("a"), many, request.cookies, request.get_data())

    @app.post("/upload")
    def upload():
        return [request.form["note"], request.files["file"].filename, len(request.files["file"].read())]

    @app.get("/cookies")
    def cookies():
        reply = Response("set", headers=[("Vary", "Accept"), ("Vary", "Cookie")])
        reply.set_cookie("a", "1")
        reply.set_cookie("b", "2")
        return reply

    app.add_url_rule("/", "home", lambda: "home")
    app.add_url_rule("/healthz", "health", lambda: "own")
    app.add_url_rule("/empty", "empty", lambda: ("", 204))
    app.add_url_rule("/error", "error", lambda: 1 / 0)
    app.add_url_rule("/stream", "stream", lambda: Response(stream(), headers={"Connection": "keep-alive"}))
    app.add_url_rule("/release", "release", lambda: released.set() or "released")
    app.add_url_rule("/redirect", "redirect", lambda: redirect("/healthz"))
    app.add_url_rule("/link", "link", lambda: url_for("health", _external=True))
    return app
