"""Code that cannot load still specializes its pod. The cause goes to the log and the deployer, and to no caller."""

import signal

import pytest

from tests.packaging.probe_helpers import NOT_LOADED, load, probe, revisions
from tests.runtimes.pods import lay_out, running
from tests.support import eventually
from tests.support.specialize import ask_to_load_other

pytestmark = pytest.mark.slow

LIFESPAN = """
async def app(scope, receive, send):
    await receive()
    try:
        raise OSError("no database")
    except OSError:
        await send({"type": "lifespan.startup.failed", "message": "no database"})
        raise
"""
GO_INIT = 'func Handler(w http.ResponseWriter, r *http.Request) {}\nfunc init() {\n\tpanic("no database")\n}\n'
SHORT_LISTEN = [("LISTEN_MS = 60_000", "LISTEN_MS = 50")]


def case(name, label, files, *cause, entrypoint=None):
    return pytest.param(name, files, entrypoint, cause, id=f"{name}-{label}")


FAILURES = [
    case("python", "syntax", {"main.py": "\ndef main(:"}, 'File "main.py", line 2', "SyntaxError"),
    case("python", "import", {"main.py": "import db", "db.py": "import absent"}, '"db.py", line 1', "'absent'"),
    case("python", "handler", {"main.py": "x = 1"}, "main.py has no function named main"),
    case("python", "exit", {"main.py": "raise SystemExit('é' * 20_000)"}, "éé\n"),
    case("python", "app-syntax", {"app.py": "app = ("}, 'File "app.py", line 1', entrypoint="app:app"),
    case("python", "app-import", {"app.py": "import absent\napp = 1"}, '"app.py", line 1', entrypoint="app:app"),
    case("python", "app-missing", {"app.py": "x = 1"}, "app.py has no application named make", entrypoint="app:make()"),
    case("python", "lifespan", {"app.py": LIFESPAN}, 'File "app.py", line 5', "OSError: no database"),
    case("nodejs", "syntax", {"main.js": "\nmodule.exports = );"}, "main.js:2", "SyntaxError"),
    case("nodejs", "module-syntax", {"main.mjs": "export * from './db.mjs'", "db.mjs": "\nexport );"}, "db.mjs:2"),
    case("nodejs", "import", {"main.js": "exports.a = require('absent')"}, "main.js:1", "Cannot find module 'absent'"),
    case("nodejs", "handler", {"main.js": "exports.x = 1"}, "main.js exports no function"),
    case("nodejs", "exit", {"main.js": "process.on('SIGTERM', () => {});\nprocess.exit(3)"}, "main.js:2", "exit(3)"),
    case("nodejs", "app-syntax", {"server.mjs": "import http from 'http';\nhttp.createServer().listen(1));"}, "mjs:2"),
    case(
        "nodejs",
        "app-rejects",
        {"server.js": "(async () => {\nawait 0; require('absent'); require('http').createServer().listen(1) })()"},
        "server.js:2",
    ),
    case(
        "nodejs",
        "app-prints-and-exits",
        {
            "server.js": "Promise.reject(new Error('no database')).then(() => require('http').createServer().listen(1))"
            ".catch((error) => { console.error(error); process.exit(1) })"
        },
        "exit(1)",
        "Error: no database",
    ),
    case(
        "nodejs",
        "app-never-listens",
        {"server.js": "const start = () => require('http').createServer().listen(1)"},
        "server.js exports no application, and did not listen",
    ),
    case("go", "init", {"main.go": GO_INIT + 'func init() { panic("second") }'}, "panic: no database", "\tmain.go:3"),
    case("go", "type", {"main.go": "func Handler() {}"}, "Handler in main.go is a func(), not a func(http."),
    case("php", "syntax", {"main.php": "\nfunction handler() { ) }"}, "ParseError", "in main.php:2"),
    case("php", "import", {"main.php": "<?php function handler() {}\nnew Absent();"}, '"Absent"', "main.php:2"),
    case("php", "handler", {"main.php": "<?php"}, "main.php has no function named run", entrypoint="main.php::run"),
    case("php", "die", {"main.php": "<?php function handler() {} die('no database');"}, "main.php", "no database"),
    case("php", "fatal", {"main.php": "<?php function handler() {}\nfunction handler() {}"}, "Fatal", "main.php:2"),
    case("php", "script", {"main.php": "<?php\necho );"}, "ParseError", "in main.php:2"),
    case("php", "autoload", {"main.php": "<?php echo 1;", "vendor/autoload.php": "<?php )"}, "vendor/autoload.php:1"),
    case("ruby", "syntax", {"handler.rb": "\ndef handler("}, "handler.rb:2", "SyntaxError"),
    case("ruby", "import", {"handler.rb": "require 'absent'"}, "handler.rb:1", "absent (LoadError)"),
    case("ruby", "handler", {"handler.rb": "x = 1"}, "handler.rb has no method named handler"),
    case("ruby", "abort", {"handler.rb": "trap('TERM') {}\nabort 'no database'"}, "handler.rb:2", "no database"),
    case("ruby", "rack-syntax", {"config.ru": "run )"}, "config.ru:1", "SyntaxError"),
    case("ruby", "rack-import", {"config.ru": "require 'absent'"}, "config.ru:1", "absent (LoadError)"),
    case("ruby", "rack-missing", {"app.rb": ""}, "app.rb has no Rack application named Shop", entrypoint="app.rb:Shop"),
    case("perl", "syntax", {"main.pl": "\nsub handler { ) }"}, "syntax error at main.pl line 2"),
    case("perl", "import", {"main.pl": "use Absent;"}, "Can't locate Absent.pm", "at main.pl line 1"),
    case("perl", "handler", {"main.pl": "1;"}, "main.pl has no sub named handler"),
    case("perl", "exit", {"main.pl": "$SIG{TERM} = 'IGNORE';\nexit 1;"}, "exit was called", "main.pl line 2"),
]


@pytest.mark.parametrize(("name", "files", "entrypoint", "expected"), FAILURES)
def test_the_cause_reaches_only_the_probe_and_the_log(name, files, entrypoint, expected, tmp_path):
    with running(name, tmp_path) as pod:
        bundle = load(pod, name, files, entrypoint, edits=[*SHORT_LISTEN, ("EXPORT_MS = 10_000", "EXPORT_MS = 500")])
        state, _, cause = probe(pod).text.partition("\n")
        assert state == "failed"
        assert all(part in cause for part in expected), cause
        assert not [noise for noise in ("fission_adapter", "importlib", "node:", str(tmp_path)) if noise in cause]
        assert len(cause.encode()) <= 16 * 1024
        assert probe(pod, "wrong").text == ""
        if name != "php":  # PHP is shut at the route.
            ask_to_load_other(pod.base_url, name, tmp_path, ["/specialize", "/v2/specialize"])
        if bundle.application or name in ("python", "ruby"):  # a restarted fetcher
            assert pod.specialize_from(tmp_path / "userfunc/deployarchive", bundle.entrypoint) < 300
        for reply in (pod.get("/"), pod.post("/", content=b"x" * 50_000)):
            assert (reply.status_code, reply.text, revisions(reply)) == (500, NOT_LOADED, ["7"])
        assert pod.log.count(f"The function could not be loaded:\n{cause}") == 1, pod.log
        pod.process.send_signal(signal.SIGTERM)
        pod.process.wait(timeout=25)


# Each loads only once the file FLAG is there.
PASSING = {
    "python": ("python", {"main.py": "open('FLAG')\ndef main(): return 'mine'"}),
    "wsgi": ("python", {"app.py": "open('FLAG')\ndef app(environ, start):\n start('200 OK', [])\n return [b'mine']"}),
    "commonjs": ("nodejs", {"main.js": "require('fs').statSync('FLAG'); module.exports = () => 'mine'"}),
    "module": ("nodejs", {"main.mjs": "import fs from 'fs'; fs.statSync('FLAG'); export default () => 'mine'"}),
    "php": ("php", {"main.php": "<?php @fopen('FLAG', 'r') or die(); function handler() { return 'mine'; }"}),
    "ruby": ("ruby", {"handler.rb": "File.read('FLAG')\ndef handler = 'mine'"}),
    "perl": ("perl", {"main.pl": "-e 'FLAG' or die; sub handler { 'mine' }"}),
}
NO_WAIT = [("RETRY_SECONDS = 10", "RETRY_SECONDS = 0"), ("RETRY_MS = 10_000", "RETRY_MS = 0")]


def with_flag(kind, flag):
    name, files = PASSING[kind]
    return name, {path: text.replace("FLAG", str(flag)) for path, text in files.items()}


@pytest.mark.parametrize("kind", PASSING)
def test_a_later_request_loads_it_again_and_a_probe_does_not(kind, tmp_path):
    name, files = with_flag(kind, tmp_path / "database")
    with running(name, tmp_path) as pod:
        load(pod, name, files, edits=NO_WAIT)
        assert probe(pod).text.startswith("failed\n")
        lay_out(tmp_path / "database", "")
        assert [probe(pod).text[:6] for _ in range(2)] == ["failed"] * 2
        eventually(lambda: pod.get("/").text == "mine", timeout=30)
        assert probe(pod).text == "loaded\n"


@pytest.mark.parametrize("kind", ["python", "wsgi", "commonjs", "php", "ruby", "perl"])
def test_it_is_not_loaded_again_for_every_request(kind, tmp_path):
    name, files = with_flag(kind, tmp_path / "database")
    with running(name, tmp_path) as pod:
        load(pod, name, files, edits=[(old, f"{old}000") for old, _ in NO_WAIT])
        assert pod.get("/").status_code == 500
        lay_out(tmp_path / "database", "")
        assert {pod.get("/").status_code for _ in range(5)} == {500}


def test_a_failed_python_application_loads_after_a_container_restart(tmp_path):
    name, files = with_flag("wsgi", tmp_path / "database")
    with running(name, tmp_path) as pod:
        load(pod, name, files)
    lay_out(tmp_path / "database", "")
    with running(name, tmp_path, pod.base_url.port) as restarted:
        assert restarted.get("/").text == "mine"
