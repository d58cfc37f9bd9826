"""An application beneath the console's gateway."""

from tests.console.harness import unique
from tests.console.samples import create, ok, serves
from tests.packaging.zipping import make_zip
from tests.support import eventually

FLASK = """
import flask
app = flask.Flask(__name__)
app.add_url_rule("/link", "link", lambda: flask.url_for("link", _external=True), methods=["GET", "PATCH"])
app.add_url_rule("/moved", "moved", lambda: flask.redirect("/link"))
"""


def test_an_application_knows_where_the_gateway_mounts_it(user):
    name = unique("shop")
    archive = make_zip({"shop/app.py": FLASK, "shop/Pipfile": ""})
    made = ok(user.post("/functions", data={"name": name}, files={"archive": ("shop.zip", archive)}))
    assert "Pipfile is not used" in made["warnings"][0]
    read = ok(user.get(f"/functions/{name}"))
    assert (read["match_prefix"], read["entrypoint"], "PATCH" in read["methods"]) == (True, "app:app", True)
    for url in (read["url"], read["short_url"]):
        serves(user, f"{url}/link", f"{url}/link")
        assert user.patch(f"{url}/link", headers={"X-Fission-Gateway-Path": "/other/link"}).text == f"{url}/link"
        assert url.endswith(user.get(f"{url}/moved").headers["location"].removesuffix("/link"))


def test_a_route_takes_a_prefix_every_method_and_cors_but_no_host(user):
    rule = {"allow_origins": ["https://a.example.com"]}
    url = create(user, "hello", match_prefix=True, methods=["*"], cors=rule)["url"]

    def allowed(origin, method="GET", **headers):
        reply = user.request(method, f"{url}/beneath", headers={"Origin": origin} | headers)
        return reply.is_success and reply.headers.get("access-control-allow-origin", "nobody")

    eventually(lambda: allowed("https://a.example.com", "DELETE") == "https://a.example.com")
    assert allowed("https://b.example.com") == "nobody"
    preflight = {"method": "OPTIONS", "Access-Control-Request-Method": "PUT"}
    assert [allowed(f"https://{name}.example.com", **preflight) for name in "ab"] == ["https://a.example.com", False]
    assert ok(user.put("/functions/hello/route", json={"cors": {}}))["cors"] is None
    eventually(lambda: allowed("https://b.example.com") == "*")
    refused = user.put("/functions/hello/route", json={"host": "a.example.com"})
    assert refused.status_code == 400 and "Deploy it with Pulumi" in refused.text
