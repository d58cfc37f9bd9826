"""Each language's entrypoints, bundles and builds, without running any code."""

import contextlib
import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging import LANGUAGES, Archive, Tree, detect_language, language, language_of_image
from pulumi_fission.core.packaging.languages.go_source import GoFile
from tests.packaging.handler_forms import FORMS
from tests.packaging.zipping import Executable, contents_of, make_zip

SEEDED = settings(max_examples=40, derandomize=True, deadline=None, database=None)
FRAGMENTS = [
    "\r\n",
    "\n",
    "\ufeff",
    "\0",
    "\n__END__\n",
    "# fission_adapter\n",
    "<?php ",
    "package x",
    "fmt.A",
    "`",
    "/*",
    "PK\3\4",
]
CODE = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=5), max_size=8).map("".join)


def files(*names, **contents):
    return Tree.from_files(dict.fromkeys(names, "") | contents)


@pytest.mark.parametrize("form", FORMS, ids=lambda form: form.id)
def test_a_bundle_holds_the_users_files_untouched_and_gives_them_back(form):
    chosen, tree = LANGUAGES[form.language], form.tree
    archive = chosen.bundle(tree, form.entrypoint).archive()
    assert chosen.unbundle(archive).digest == tree.digest
    assert chosen.bundle(tree, chosen.bundled_entrypoint(archive)).archive().sha256 == archive.sha256
    assert chosen.defines(tree, chosen.entry(tree, form.entrypoint))
    assert detect_language(tree) is chosen
    if archive.is_zip:
        assert tree.manifest.items() <= Tree.from_zip(archive, as_uploaded=False).manifest.items()


@pytest.mark.parametrize("name", LANGUAGES)
@SEEDED
@given(code=CODE, has_deps=st.booleans())
def test_any_pasted_code_comes_back_exactly(name, code, has_deps):
    chosen = LANGUAGES[name]
    deps = '\ufeff{"a": 1}\r\n' if has_deps and chosen.deps_file else None
    archive = chosen.bundle(chosen.tree_from_code(code, deps)).archive()
    assert chosen.code_of(chosen.unbundle(archive)) == (code, deps)


@pytest.mark.parametrize("name", LANGUAGES)
def test_a_bundle_can_be_bundled_again(name):
    chosen = LANGUAGES[name]
    tree = Tree.from_zip(make_zip({chosen.main_file: Executable("code")}))
    for _ in range(3):
        archive = chosen.bundle(tree).archive()
        assert chosen.unbundle(archive).digest == tree.digest
        tree = Tree.from_zip(archive) if archive.is_zip else chosen.tree_from_code(archive.read().decode())


def test_the_adapter_takes_no_name_of_the_users():
    taken = ["Fission_Adapter.py", "fission_adapter.json", "fission_adapter2/x", "lib/fission_adapter3_entry.py"]
    tree = files("main.py", *taken)
    bundle = language("python").bundle(tree)
    assert bundle.entrypoint == "fission_adapter4.main"
    assert language("python").unbundle(bundle.archive()).digest == tree.digest


@pytest.mark.parametrize(
    ("name", "contents", "given_entrypoints", "expected"),
    [
        ("python", {"main.py": ""}, [None, " ", "main", "main.main", "main.py", "main:main", "./main.py"], "main.main"),
        ("python", {"main.py": "def run(): ...", "run.py": ""}, ["run", "main.py:run"], "main.run"),
        (
            "python",
            {"hello.py": "def handler(): ...", "test_x.py": ""},
            [None, "hello", "top.hello.handler"],
            "hello.handler",
        ),
        (
            "python",
            {"app/main.py": "", "app/b.py": ""},
            [None, "app.main.main", "app\\main.py", "app/main.main"],
            "app.main.main",
        ),
        ("python", {"Main.py": "", "b.py": ""}, [None], "Main.main"),
        ("python", {"v1.2.py": ""}, [None, "v1.2.py:main"], "v1.2.py:main"),
        ("nodejs", {"main.js": "", "index.js": ""}, [None, "main", "main.js"], "main"),
        ("nodejs", {"main.js": "exports.run = 1"}, ["run", "main.run", "main.js:run"], "main.run"),
        ("nodejs", {"package.json": '{"main": "./dist/a"}', "dist/a.cjs": "", "main.js": ""}, [None], "dist/a.cjs"),
        ("nodejs", {"package.json": '{"main": "index.js"}', "main.js": ""}, [None], "main"),
        ("go", {"main.go": ""}, [None, "Handler", "main.Handler", "main.go"], "Handler"),
        ("go", {"a.go": "func Hi(w http.ResponseWriter, r *http.Request) {}"}, [None], "Hi"),
        (
            "php",
            {"index.php": "<?php function handler() {}"},
            [None, "handler", "index.php", "index.handler"],
            "index.php::handler",
        ),
        ("php", {"main.php": "<script>\nfunction f() {}</script>"}, [None], "main.php"),
        ("ruby", {"handler.rb": ""}, [None, "handler", "handler.rb", "handler.handler"], "handler"),
        ("ruby", {"a.rb": "", "lib/b.rb": "def run; end"}, ["run", "lib/b.run"], "lib/b.rb:run"),
        ("perl", {"hello.pl": ""}, [None, "handler", "hello.pl", "hello.handler"], "handler"),
    ],
)
def test_entrypoints(name, contents, given_entrypoints, expected):
    chosen, tree = language(name), files(**contents)
    for entrypoint in [*given_entrypoints, expected]:
        assert chosen.spell(chosen.entry(tree, entrypoint)) == expected, entrypoint


@pytest.mark.parametrize("name", LANGUAGES)
@SEEDED
@given(
    entrypoint=st.lists(st.sampled_from([*"./:\\ \0\n$é1", "main", "handler", ".py", ".js", ".php", ".rb"])).map(
        "".join
    )
)
def test_any_entrypoint_is_understood_or_refused(name, entrypoint):
    chosen = LANGUAGES[name]
    tree = chosen.tree_from_code("")
    with contextlib.suppress(InvalidInput):
        entry = chosen.entry(tree, entrypoint)
        assert chosen.entry(tree, chosen.spell(entry)) == entry


@pytest.mark.parametrize(
    ("name", "contents", "entrypoint", "cause"),
    [
        ("python", {"a.py": "", "b.py": ""}, None, "no main.py. It has 'a.py', 'b.py'"),
        ("python", {"main.js": ""}, None, "It has 'main.js'.*check the language"),
        ("python", {"main.py": ""}, "other.main", "needs the file 'other.py'"),
        ("nodejs", {"main.js": ""}, "other", "needs the file 'other.js'"),
        ("nodejs", {"main.js": "", "package.json": "{,}"}, None, "package.json is not valid JSON.*line 1"),
        ("nodejs", {"main.js": "", "package.json": '{"dependencies": ["ms"]}'}, None, "must map names to versions"),
        ("php", {"main.php": "", "composer.json": "[]"}, None, "must be a JSON object"),
        ("php", {"main.php": "<?php\nfunction helper() {}\necho 1;"}, None, "declares helper, but no function named"),
        ("go", {"cmd/main.go": "", "go.mod": ""}, None, "no .go file at its top level"),
        ("go", {"main.go": ""}, "X(); evil", "cannot be the name of a Go handler"),
        ("ruby", {"main.py": ""}, None, "no handler.rb"),
        ("perl", {"main.pl": "", "Lib.pm": ""}, None, "is one file"),
        ("perl", {"main.py": ""}, None, "check the language"),
    ],
)
def test_what_cannot_run_is_refused(name, contents, entrypoint, cause):
    with pytest.raises(InvalidInput, match=cause):
        language(name).bundle(files(**contents), entrypoint)


def test_perl_takes_no_dependencies():
    with pytest.raises(InvalidInput, match="cannot have dependencies"):
        language("perl").tree_from_code("", "requires 'JSON';")


@pytest.mark.parametrize(
    ("name", "deps", "installed", "builds"),
    [
        ("python", "\ufeff# none\r\n\r\n", None, False),
        ("python", "six".encode("utf-16"), None, True),
        ("nodejs", '{"type": "module", "devDependencies": {"a": "1"}}', None, False),
        ("nodejs", '\ufeff{"dependencies": {"a": "1"}}', None, True),
        ("nodejs", '{"dependencies": {"@s/a": "1"}}', "node_modules/@s/a/package.json", False),
        ("php", '{"require": {"php": ">=8", "ext-json": "*"}}', None, False),
        ("php", '{"require": {"php-http/x": "1"}}', None, True),
        ("php", '{"autoload": {"psr-4": {"A\\\\": "src"}}}', None, True),
        ("ruby", "source 'x'\n# gem 'a'\n", None, False),
        ("ruby", "gem 'a'", None, True),
        ("ruby", "gem 'a'", "vendor/bundle/ruby/3.4.0/gems/a/lib/a.rb", False),
        ("go", "", None, True),
    ],
)
def test_a_build_only_when_there_is_something_to_install(name, deps, installed, builds):
    chosen = language(name)
    bundle = chosen.bundle(files(chosen.main_file, *filter(None, [installed]), **{chosen.deps_file: deps}))
    assert bundle.needs_build == builds
    assert bundle.build_command == ("sh fission_adapter.sh" if builds else None)


def test_only_pasted_code_has_code():
    python = language("python")
    assert python.code_of(python.tree_from_code("a", " \n")) == ("a", None)
    for tree in [files("main.py", "b.py"), files("b.py"), files(**{"main.py": b"\xff"})]:
        assert python.code_of(tree) is None


def test_archives_without_an_adapter_are_read_as_they_are():
    assert contents_of(language("go").unbundle(Archive.of_bytes(b"raw"))) == {"main.go": "raw"}
    assert contents_of(language("perl").unbundle(Archive.of_bytes(b"sub {}"))) == {"main.pl": "sub {}"}
    plain = {"top/main.js": "new Function('module', 'exports', \"x\")", "fission_adapter.json": '{"added": 1}'}
    archive = Archive.of_bytes(make_zip(plain))
    assert contents_of(language("node").unbundle(archive)) == plain
    assert language("node").bundled_entrypoint(archive) is None


@pytest.mark.parametrize(
    "wrapper",
    [
        "const m = {exports: {}};\n(new Function('module', 'exports', CODE))(m, m.exports);\nexport default m.exports;",
        'const source = CODE;\nnew Function("module", "exports", "require", source)(m, m.exports, require);',
    ],
)
def test_the_go_consoles_node_wrapper_is_taken_off(wrapper):
    code = 'module.exports = () => "<é>\\n";\r\n'
    entries = {"main.js": wrapper.replace("CODE", json.dumps(code)), "package.json": '{"type":"module"}'}
    node = language("node")
    assert node.code_of(node.unbundle(Archive.of_bytes(make_zip(entries)))) == (code, None)
    own = node.tree_from_code(entries["main.js"])
    assert node.unbundle(node.bundle(own).archive()).digest == own.digest


@pytest.mark.parametrize(
    ("code", "first_line"),
    [
        ('package main\nimport "os"\nvar _ = fmt.Sprint', "package main"),
        ("package fn // c\nvar _ = fmt.Sprint", 'package main; import "fmt" // c'),
        ('\nvar _ = a.fmt.X + "os.A" + `\nio.B` /* log.C */', "package main; "),
        ('\nimport (j "encoding/json"; "math/rand/v2")\nvar _ = rand.N(j.A, sort.B)', 'package main; import "sort"; '),
        ("\nvar (\n\tx, log = 1, 2\n)\nvar _ = log.A + rand.Read", 'package main; import "crypto/rand"; '),
        ("\nfunc (t T) time() { f(x...); time.Now() }", 'package main; import "time"; '),
    ],
)
def test_go_gets_exactly_the_imports_it_lacks_on_its_first_line(code, first_line):
    completed = GoFile(code).completed().split("\n")
    assert completed[0] == first_line
    assert completed[1 : code.count("\n") + 1] == code.split("\n")[1:]


def test_languages_by_name_image_and_files():
    assert [language(name).name for name in (" Node.JS", "golang", "PY")] == ["nodejs", "go", "python"]
    with pytest.raises(InvalidInput, match="Use one of: python, nodejs, go, php, ruby, perl"):
        language("cobol")
    for each in LANGUAGES.values():
        assert (
            language_of_image(each.runtime_image) is language_of_image(each.builder_image or each.runtime_image) is each
        )
    assert language_of_image("mirror:5000/fission/node-env-22@sha256:0").name == "nodejs"
    for image in ("ghcr.io/fission/python-fastapi-env", "fission/jvm-env", "python:3.13", ""):
        assert language_of_image(image) is None
    assert detect_language(files("main.py", "static/a.js", "static/b.js", "package.json")).name == "python"
    assert detect_language(files("a.py", "a.rb")) is detect_language(files("README.md")) is None


def test_importing_it_loads_no_third_party_module():
    script = "import sys; old = set(sys.modules); import pulumi_fission.core.packaging; print(*set(sys.modules) - old)"
    loaded = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout.split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"pulumi_fission"}
