"""The stand-in for Fission's Ruby images."""

import pytest

from tests.runtimes.pods import build

pytestmark = pytest.mark.slow

LANGUAGE = "ruby"
HANDLERS = """
def handler(context)
  request = context.request
  context.logger.info('called')
  JSON.generate([request.request_method, request.path, request.params, request.headers['X-Who'], request.body.read])
end
def upload(context) = context.request.params['f'][:tempfile].read
def bare = 'é'
def optional(context = nil) = context.inspect
def triple = [201, { 'X-Made' => 'yes' }, %w[a b]]
def rack = Rack::Response.new('gone', 410).finish
def envelope = { status: 404 }
def list = [1, 2, 3]
def fails = raise(NotImplementedError)
"""


def test_the_handler_gets_a_rack_request(pod):
    assert pod.specialize({"top/handler.rb": HANDLERS}, "handler") == 201
    reply = pod.post("/below?a[b]=1&c[]=2", headers={"X-Who": "me", "X-Fission-Params-Id": "7"}, data={"n": "é"})
    assert reply.json() == ["POST", "/below", {"a": {"b": "1"}, "c": ["2"], "n": "é", "id": "7"}, "me", "n=%C3%A9"]
    assert "called" in pod.log
    pod.specialize({}, "upload")
    assert pod.post("/", files={"f": b"x\r\ny"}).text == "x\r\ny"


def test_the_entrypoint_is_a_method_name(pod):
    assert [pod.specialize(HANDLERS, name) for name in ("", "handler.rb", "handler.handler")] == [500] * 3
    assert pod.get("/").status_code == 500
    assert pod.specialize_v1(HANDLERS) == 201


def test_returns_follow_rack(pod):
    def call(name):
        assert pod.specialize(HANDLERS, name) == 201
        return pod.get("/")

    bare, triple, envelope = call("bare"), call("triple"), call("envelope")
    assert (bare.text, bare.headers.get("Content-Type")) == ("é", None)
    assert (triple.status_code, triple.text, triple.headers["X-Made"]) == (201, "ab", "yes")
    assert envelope.status_code == 200 and "404" in envelope.text
    assert call("optional").text == "nil"
    assert [call(name).status_code for name in ("rack", "list", "fails")] == [410, 500, 500]


def test_every_file_outside_vendor_runs_and_vendored_gems_are_found(pod):
    package = {"handler.rb": "require 'gift'\ndef handler = GIFT", "vendor/never.rb": "raise"}
    package["vendor/bundle/ruby/3.4.0/gems/gift-1.0/lib/gift.rb"] = "GIFT = 'wrapped'"
    assert pod.specialize(package, "handler") == 201
    assert pod.get("/").text == "wrapped"
    assert pod.specialize({"test/handler_test.rb": "require 'no-such-gem'"}, "handler") == 500


def test_build_runs_bundler_only_with_a_lock_file(tmp_path):
    package = {"Gemfile": "gem 'gift', path: 'gift'"}
    package["gift/gift.gemspec"] = "Gem::Specification.new('gift', '1.0') { |s| s.summary = 'x'; s.authors = ['x'] }"
    done, built = build("ruby", tmp_path / "lone", package)
    assert (done.returncode, done.stdout, (built / "Gemfile").exists()) == (0, "", True)
    done, _ = build("ruby", tmp_path / "locked", package | {"build.sh": "bundle lock && build"}, "sh build.sh")
    assert done.returncode == 0 and "Bundle complete" in done.stdout, done.stdout
