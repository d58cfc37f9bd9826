"""In a pod, every answer names the revision, and a probe is answered without the user's code."""

import pytest

from pulumi_fission.core.packaging import PROBE_HEADER, Stamp, Tree, language
from tests.packaging.probe_helpers import STAMP, load, probe, revisions
from tests.runtimes.pods import lay_out, running

# Each logs its calls, sets the header itself, and with `?raise` fails. Those that can also stream, with `?stream`.
PYTHON = """
import sys, flask
def main():
    print("was called", file=sys.stderr)
    if "raise" in flask.request.args: raise ValueError
    return iter("mine") if "stream" in flask.request.args else "mine", 404, {"x-app-revision": "own"}
"""
WSGI = """
def app(environ, start_response):
    print("was called")
    if environ["QUERY_STRING"] == "raise": raise ValueError
    start_response("404 Not Found", [("x-app-revision", "own")])
    return iter([b"mi", b"ne"])
"""
ASGI = """
async def app(scope, receive, send):
    assert scope["type"] == "http"
    print("was called")
    if scope["query_string"] == b"raise": raise ValueError
    await send({"type": "http.response.start", "status": 404, "headers": [(b"X-App-Revision", b"own")]})
    await send({"type": "http.response.body", "body": b"mi", "more_body": True})
    await send({"type": "http.response.body", "body": b"ne"})
"""
NODE = """
module.exports = async ({ request, response }) => {
  console.error("was called");
  if ("raise" in request.query) throw new Error();
  if ("stream" in request.query) return response.writeHead(404, { "x-app-revision": "own" }).end("mine");
  return { status: 404, headers: { "x-app-revision": "own" }, body: "mine" };
};
"""
NODE_APPLICATION = """
require("http").createServer((req, res) => {
  console.error("was called");
  if (req.url === "/?raise") res.writeHead(500, "Oh", [["x-app-revision", "own"]]);
  else if (req.url === "/?stream") res.writeHead(404, ["x-app-revision", "own", "X-App-Revision", "own"]);
  else res.setHeader("x-app-revision", "own").statusCode = 404;
  res.end("mine");
}).listen(3000);
"""
GO = """
var Handler http.Handler

func init() { Handler = http.HandlerFunc(serve) }

func serve(w http.ResponseWriter, r *http.Request) {
	log.Print("was called")
	w.Header()["x-app-revision"] = []string{"own"}
	if r.URL.RawQuery == "raise" { panic("oh") }
	w.WriteHeader(404)
	if r.URL.RawQuery == "stream" { w.(http.Flusher).Flush() }
	io.WriteString(w, "mine")
}
"""
PHP_BODY = """
file_put_contents('php://stderr', "was called\\n");
if (isset($_GET['raise'])) throw new Exception();
return ['status' => 404, 'headers' => ['x-app-revision' => 'own'], 'body' => 'mine'];
"""
RUBY_BODY = """
warn 'was called'
raise 'oh' if env['QUERY_STRING'] == 'raise'
[404, { 'x-app-revision' => 'own' }, env['QUERY_STRING'] == 'stream' ? %w[mi ne].each : ['mine']]
"""
PERL = """
sub handler {
    warn "was called\\n";
    die 'oh' if $_[0]->query_string eq 'raise';
    return { status => 404, headers => { 'x-app-revision' => 'own' }, body => 'mine' };
}
"""
KINDS = {
    "python": ("python", {"main.py": PYTHON}),
    "wsgi": ("python", {"app.py": WSGI}),
    "asgi": ("python", {"app.py": ASGI}),
    "nodejs": ("nodejs", {"main.js": NODE}),
    "nodejs-application": ("nodejs", {"server.js": NODE_APPLICATION}),
    "go": ("go", {"main.go": GO}),
    "php": ("php", {"main.php": f"<?php function handler() {{{PHP_BODY}}}"}),
    "php-script": ("php", {"main.php": f"<?php {PHP_BODY}"}),
    "ruby": ("ruby", {"handler.rb": f"def handler(context)\nenv = context.env{RUBY_BODY}end"}),
    "rack": ("ruby", {"config.ru": f"run ->(env) {{{RUBY_BODY}}}"}),
    "perl": ("perl", {"main.pl": PERL}),
}
# What the image's own framework refuses.
REFUSED = {
    "python": ("PATCH", {}, 405),
    "nodejs": ("POST", {"content": "{", "headers": {"Content-Type": "application/json"}}, 400),
    "perl": ("POST", {"url": "/specialize"}, 400),
    "ruby": ("POST", {"url": "/specialize"}, 404),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_a_probe_is_answered_by_the_adapter_and_every_answer_names_the_mounted_revision(kind, tmp_path):
    name, files = KINDS[kind]
    lay_out(tmp_path / "secrets/team", {"b-env/A": "1", f"a-env/{STAMP.key}": "12\n"})
    with running(name, tmp_path) as pod:
        load(pod, name, files)
        right, wrong = probe(pod), probe(pod, "the-token.2")
        assert (right.text, wrong.text) == ("loaded a-env b-env\n", "")
        assert revisions(right) == revisions(wrong) == ["12"]
        assert "was called" not in pod.log
        for query, status in (("", 404), ("stream", 404), ("raise", 500)):
            reply = pod.get(f"/?{query}", headers={PROBE_HEADER: "", "Connection": "close"})
            assert (reply.status_code, revisions(reply)) == (status, ["12"]), pod.log
            assert status == 500 or reply.text == "mine"
        assert "was called" in pod.log
        if kind in REFUSED:
            method, options, status = REFUSED[kind]
            reply = pod.request(method, **{"url": "/"} | options)
            assert (reply.status_code, revisions(reply)) == (status, ["12"])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["python", "nodejs", "php", "ruby", "perl"])
def test_without_a_stamp_the_revision_is_1_and_no_token_matches(name, tmp_path):
    lay_out(tmp_path / "secrets/team", {f"a-env/{STAMP.key}": "12"})
    with running(name, tmp_path) as pod:
        load(pod, *KINDS[name], stamp=None)
        reply = probe(pod)
        assert (reply.text, revisions(reply)) == ("", ["1"])


@pytest.mark.parametrize("kind", KINDS)
def test_a_stamped_archive_hides_the_token_and_gives_back_the_users_files(kind):
    name, files = KINDS[kind]
    tree = Tree.from_files(files)
    archive = language(name).bundle(tree, stamp=STAMP).archive()
    assert language(name).unbundle(archive).digest == tree.digest
    shipped = Tree.from_zip(archive, as_uploaded=False) if archive.is_zip else Tree.from_files({"a": archive.read()})
    assert not [path for path in shipped.paths if STAMP.token.encode() in shipped.read(path)]
    assert STAMP.token not in repr(STAMP)


@pytest.mark.parametrize(("key", "token"), [("", "a"), ("a", ""), ("a/b", "a"), ("a", 'a"')])
def test_a_stamp_refuses_text_that_an_adapter_could_not_hold(key, token):
    with pytest.raises(ValueError, match="may hold only"):
        Stamp(1, key, token)
