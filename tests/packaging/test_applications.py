"""Which code is an application and which a handler, and what an entrypoint may name."""

import pytest

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging import Tree, language
from tests.packaging.form import windows
from tests.packaging.zipping import make_zip
from tests.runtimes.pods import lay_out

FASTAPI = "from fastapi import FastAPI\napp = FastAPI()\n"
FACTORY = "def create_app(config: dict[str, str] | None = None) -> Flask:\n    app = Flask(__name__)\n    return app\n"
MANAGE = (
    "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site_.settings')\ndef main():\n    execute_from_command_line()"
)
DJANGO = {
    "manage.py": MANAGE,
    "site_/wsgi.py": "application = get_wsgi_application()",
    "site_/asgi.py": "application = get_asgi_application()",
}
EXPRESS = "const express = require('express');\nconst app = express();\n"
USES_EXPRESS = '{"dependencies": {"express": "5"}%s}'


def found(name, files, entrypoint=None):
    chosen, tree = language(name), Tree.from_files(files)
    entry = chosen.entry(tree, entrypoint)
    assert chosen.entry(tree, chosen.spell(entry)) == entry
    return chosen.spell(entry), entry.is_application


@pytest.mark.parametrize(
    ("name", "files", "entrypoint", "expected"),
    [
        ("python", {"main.py": windows(FASTAPI)}, None, "main:app"),
        ("python", {"main.py": FASTAPI + "def main():\n    uvicorn.run(app)\n"}, None, "main:app"),
        ("python", {"main.py": FASTAPI + "@app.get('/')\nasync def main(): ...\n"}, None, "main:app"),
        ("python", {"main.py": FASTAPI + "handler = Mangum(app)\n"}, None, "main:app"),
        ("python", {"server.py": "api: Flask = flask.Flask(__name__)", "db.py": ""}, None, "server:api"),
        ("python", {"app/__init__.py": FACTORY, "app/db.py": ""}, None, "app.__init__:create_app"),
        ("python", {"src/shop/main.py": FASTAPI, "tests/app.py": FASTAPI}, None, "src.shop.main:app"),
        ("python", {"src/shop/main.py": FASTAPI}, "shop.main:app", "src.shop.main:app"),
        (
            "python",
            {"wsgi.py": "from shop.web import app as application", "shop/web.py": FASTAPI},
            None,
            "wsgi:application",
        ),
        ("python", {"a.py": "def make():\n    return 1"}, "a:make()", None),
        ("python", {"a.py": "async def serve(scope, receive, send): ..."}, "a.serve", "a:serve"),
        ("python", {"a.py": "def serve(environ, start_response): ..."}, "a.serve", "a:serve"),
        ("python", {"pyproject.toml": '[tool.fastapi]\nentrypoint = "x.y:app"', "x/y.py": FASTAPI}, None, "x.y:app"),
        ("python", DJANGO, None, "site_.wsgi:application"),
        ("python", DJANGO | {"site_/settings.py": "ASGI_APPLICATION = ''"}, None, "site_.asgi:application"),
        ("nodejs", {"index.js": EXPRESS + "module.exports = app;"}, None, "index"),
        (
            "nodejs",
            {"server.js": EXPRESS + "app.listen(80)", "db.js": "", "routes/index.js": "exports"},
            None,
            "server",
        ),
        ("nodejs", {"main.js": "module.exports = (req, res) => res.end('a')"}, None, "main"),
        ("nodejs", {"main.mjs": "export default { fetch: () => new Response() }"}, None, "main.mjs"),
        ("nodejs", {"main.js": EXPRESS + "exports.app = app; exports.handler = serverless(app)"}, None, "main"),
        ("nodejs", {"a.js": "exports.createApp = createApp\nfunction createApp() {}"}, "a.createApp", "a.createApp"),
        ("nodejs", {"src/index.ts": "app.listen(1)", "eslint.config.js": "export default []"}, None, "src/index.ts"),
        (
            "nodejs",
            {"package.json": USES_EXPRESS % ', "scripts": {"start": "node -r dotenv/config ./bin/www"}'}
            | {"bin/www": "server.listen(port)", "app.js": EXPRESS + "module.exports = app"},
            None,
            "bin/www",
        ),
        (
            "nodejs",
            {"package.json": USES_EXPRESS % ', "scripts": {"build": "tsc", "start": "node dist/web.js"}'}
            | {"src/web.ts": "app.listen(1)"},
            None,
            "dist/web",
        ),
        ("python", {"app.py": "app = Flask(__name__)\nhandler = logging.StreamHandler()"}, None, "app:app"),
        (
            "python",
            {"main.py": "from views import main\n" + FASTAPI + "app.include_router(main.router)"},
            None,
            "main:app",
        ),
        ("python", {"run.py": "app = create_app('prod')", "config.py": ""}, None, "run:app"),
        (
            "nodejs",
            {"index.js": "module.exports = require('./src/app')", "src/app.js": "exports.app = app"},
            None,
            "index",
        ),
        ("nodejs", {"app.js": "module.exports = async function (fastify, opts) {}"}, None, "app"),
        (
            "nodejs",
            {
                "server.js": EXPRESS
                + "function start() { app.listen(1) }\nif (require.main === module) start()\nmodule.exports = start"
            },
            None,
            "server",
        ),
        (
            "nodejs",
            {"knexfile.js": "module.exports = {}", "src/server.js": EXPRESS + "app.listen(1)"},
            None,
            "src/server",
        ),
        ("ruby", {"config.ru": "run App", "app.rb": ""}, None, "config.ru"),
        ("ruby", {"app.rb": "require 'sinatra'\nget('/') { 'a' }"}, None, "app.rb:Sinatra::Application"),
        ("ruby", {"app.rb": "class Shop < Sinatra::Base\nend"}, None, "app.rb:Shop"),
    ],
)
def test_an_application_is_found(name, files, entrypoint, expected):
    if expected is None:
        assert language(name).entry(Tree.from_files(files), entrypoint).is_application
    else:
        assert found(name, files, entrypoint) == (expected, True)


@pytest.mark.parametrize(
    ("name", "files", "entrypoint"),
    [
        ("python", {"main.py": "app = Flask(__name__)\ndef main():\n    return 'a'"}, None),
        ("python", {"main.py": "def run(event, context): ...\napp = run"}, "main.app"),
        ("python", {"main.py": "def app(event): ..."}, "main:app"),
        ("python", {"main.py": "from lib import main", "lib.py": "def main(): ..."}, None),
        ("nodejs", {"main.js": "module.exports = (req, res) => res(200, 'a')"}, None),
        ("nodejs", {"main.js": EXPRESS + "module.exports = async (ctx) => app.listen(0)"}, None),
        ("nodejs", {"main.js": "module.exports = wrap(run)", "package.json": USES_EXPRESS % ""}, None),
        ("nodejs", {"main.js": "function app(ctx) {}\nmodule.exports = app;"}, None),
        ("nodejs", {"index.ts": "export const handler = async (event: Event) => 1"}, None),
        ("nodejs", {"main.js": "module.exports = { handler: async (c) => { await fetch('a') } }"}, None),
        ("nodejs", {"main.js": "sql.listen('x', f)\nmodule.exports = withAuth(async (c) => 1)"}, None),
        ("python", {"main.py": "def f(event): ...\napp = wrap(f)"}, "main.app"),
        ("ruby", {"handler.rb": "def handler; end", "config.ru": ""}, None),
    ],
)
def test_a_handler_stays_one(name, files, entrypoint):
    assert not found(name, files, entrypoint)[1]


def test_a_choice_between_two_is_never_silent():
    python = language("python")
    beside = python.bundle(Tree.from_files({"main.py": "def main(): ...", "app/main.py": FASTAPI}))
    assert "main.main is served, and not the application app.main:app" in beside.warnings[0]
    with pytest.raises(InvalidInput, match=r"'a/main\.py' and 'b/main\.py' each have an application"):
        python.bundle(Tree.from_files({"a/main.py": FASTAPI, "b/main.py": FASTAPI}))


@pytest.mark.parametrize(
    ("name", "file", "entrypoints"),
    [
        ("nodejs", "index.js", ["orders.list", "nosuch.thing", "orders.handler", "other/index.handler", "orders"]),
        ("python", "__init__.py", ["hello.main", "a.b.main"]),
        ("python", "hello.py", ["other.hello.main", "other/hello.py"]),
        ("ruby", "handler.rb", ["other/handler.rb", "nosuch.handler"]),
        ("php", "main.php", ["other/main.php::handler", "nosuch.handler"]),
        ("go", "main.go", ["nosuch.Handler", "other.go"]),
        ("perl", "main.pl", ["nosuch.handler", "other.pl"]),
    ],
)
def test_an_entrypoint_that_names_another_file_is_refused(name, file, entrypoints, tmp_path):
    files = {file: "exports.handler = 1", **({"x.py": ""} if name == "python" else {})}
    for tree in (Tree.from_folder(lay_out(tmp_path / "top", files)), Tree.from_zip(make_zip(files))):
        for entrypoint in entrypoints:
            with pytest.raises(InvalidInput, match="which is missing"):
                language(name).entry(tree, entrypoint)


def test_an_entrypoint_may_start_with_the_folder_that_the_code_was_in(tmp_path):
    python, files = language("python"), {"hello.py": "def main(): ...", "__init__.py": ""}
    folder = Tree.from_folder(lay_out(tmp_path / "top", files))
    assert {python.entry(folder, each).file for each in (None, "hello", "hello.main", "top.hello.main")} == {"hello.py"}
    assert python.entry(Tree.from_zip(make_zip({"top/hello.py": ""})), "top/hello.py").file == "hello.py"
