"""Grafana's HTTP API, as far as the console uses it.

Paths, statuses and field names are those of Grafana's OpenAPI specification, as its generated Go client has them. Any
other field is refused. The specification lacks the 404 for an unknown organisation and the 409 for an existing member.
"""

import itertools
import secrets
import threading
from dataclasses import dataclass, field

from flask import Flask, abort, request
from werkzeug.serving import make_server

ADMIN = ("admin", "grafana-s3cret")
DATA_SOURCE_FIELDS = {
    *("access", "basicAuth", "basicAuthUser", "database", "isDefault", "jsonData", "name", "secureJsonData"),
    *("type", "uid", "url", "user", "withCredentials"),
}
SHARE_FIELDS = {"accessToken", "annotationsEnabled", "isEnabled", "share", "timeSelectionEnabled", "uid"}


@dataclass
class Organisation:
    """What one Grafana organisation holds."""

    name: str
    members: set = field(default_factory=set)
    data_sources: dict = field(default_factory=dict)
    dashboards: dict = field(default_factory=dict)
    shares: dict = field(default_factory=dict)


def body(allowed):
    return request.json if set(request.json) <= allowed else abort(400)


class GrafanaMock:
    """A Grafana server on loopback."""

    def __init__(self):
        self.reset()
        self._server = make_server("127.0.0.1", 0, self._app())
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def reset(self):
        self.organisations = {1: Organisation("Main Org.", {"admin"})}
        self.ids = itertools.count(2)
        self.failing = None
        self.writes = 0

    def stop(self):
        self._server.shutdown()

    def named(self, name):
        return next((each for each in self.organisations.values() if each.name == name), None)

    def _current(self):
        organisation = self.organisations.get(int(request.headers.get("X-Grafana-Org-Id", 1)))
        return organisation if organisation and "admin" in organisation.members else abort(401)

    def _app(self):
        app = Flask(__name__)

        @app.before_request
        def authenticate():
            given = request.authorization
            if not given or (given.username, given.password) != ADMIN:
                abort(401)
            if request.path == self.failing:
                abort(500)
            self.writes += request.method != "GET"

        @app.post("/api/orgs")
        def create_org():
            if self.named(name := body({"name"})["name"]):
                abort(409)
            self.organisations[number := next(self.ids)] = Organisation(name, {"admin"})
            return {"message": "Organization created", "orgId": number}

        @app.get("/api/orgs/name/<name>")
        def get_org_by_name(name):
            found = ({"id": number, "name": name} for number, each in self.organisations.items() if each.name == name)
            return next(found, None) or abort(404)

        @app.post("/api/orgs/<int:number>/users")
        def add_org_user(number):
            members = self.organisations[number].members
            if (login := body({"loginOrEmail", "role"})["loginOrEmail"]) in members:
                abort(409)
            members.add(login)
            return {"message": "User added to organization"}

        @app.post("/api/datasources")
        def add_data_source():
            source, sources = body(DATA_SOURCE_FIELDS), self._current().data_sources
            if source["uid"] in sources or any(each["name"] == source["name"] for each in sources.values()):
                abort(409)
            sources[source["uid"]] = source
            return {"message": "Datasource added", "name": source["name"]}

        @app.route("/api/datasources/uid/<uid>", methods=["GET", "PUT"])
        def data_source_by_uid(uid):
            sources = self._current().data_sources
            if uid not in sources:
                abort(404)
            if request.method == "PUT":
                sources[uid] = body(DATA_SOURCE_FIELDS | {"version"})
            return {key: value for key, value in sources[uid].items() if key != "secureJsonData"}

        @app.post("/api/dashboards/db")
        def post_dashboard():
            command, dashboards = body({"dashboard", "folderUid", "message", "overwrite"}), self._current().dashboards
            if (uid := command["dashboard"]["uid"]) in dashboards and not command.get("overwrite"):
                abort(412)
            dashboards[uid] = command["dashboard"]
            return {"status": "success", "uid": uid}

        @app.route("/api/dashboards/uid/<dashboard>/public-dashboards", methods=["GET", "POST"])
        def public_dashboard(dashboard):
            organisation = self._current()
            if request.method == "POST":
                if dashboard not in organisation.dashboards:
                    abort(404)
                if dashboard in organisation.shares:
                    abort(400)
                made = {"uid": secrets.token_hex(4), "accessToken": secrets.token_hex(16), "isEnabled": False}
                organisation.shares[dashboard] = made | body(SHARE_FIELDS)
            return organisation.shares.get(dashboard) or abort(404)

        @app.patch("/api/dashboards/uid/<dashboard>/public-dashboards/<uid>")
        def update_public_dashboard(dashboard, uid):
            share = self._current().shares[dashboard]
            share.update(body(SHARE_FIELDS) if share["uid"] == uid else abort(404))
            return share

        return app
