"""Code that is sure not to load is refused from its files, and nothing else is."""

import json
import random
import re
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.packaging import LANGUAGES, Tree, language
from pulumi_fission.core.packaging.loadable import python_syntax, require_loadable
from pulumi_fission.core.packaging.loadable.python_modules import ImportPath
from pulumi_fission.core.packaging.loadable.python_outline import OUTLINER
from tests.packaging.form import utf16, windows
from tests.packaging.handler_forms import FORMS

ROOT = Path(__file__).parents[2]
MAIN = "def main(): pass\n"
BROKEN = "x = 1\nprint 'x'\n"
APP = "import flask\napp = flask.Flask(__name__)\n"
NEWER = [
    "type X = int",
    "def first[T = int](x: T) -> T: return x",
    'x = f"{"a" + f"{1}"} {"\\n".join([])}"',
    'x = t"{1}"',
    "try: pass\nexcept KeyError, OSError: pass",
    "lazy import json",
]


def refusal(source, entrypoint=None, name="python"):
    chosen = language(name)
    tree = Tree.from_files(source if isinstance(source, dict) else {chosen.main_file: source})
    chosen.bundle(tree, entrypoint)
    try:
        require_loadable(chosen, tree, entrypoint)
    except InvalidInput as error:
        return str(error)
    return None


def test_every_promised_form_passes():
    for form in FORMS:
        require_loadable(language(form.language), form.tree, form.entrypoint)


def test_the_consoles_templates_pass():
    text = (ROOT / "console_api/web/src/pages/functions/templates.ts").read_text(encoding="utf-8")
    templates = dict(re.findall(r"^  (\w+): \{.*?code: `(.*?)(?<!\\)`,$", text, re.MULTILINE | re.DOTALL))
    assert templates.keys() == LANGUAGES.keys()
    for name, code in templates.items():
        assert refusal(re.sub(r"\\([`$\\])", r"\1", code), name=name) is None


@pytest.mark.parametrize("saved", [str, windows, utf16, lambda text: text.replace("\n", "\r")])
def test_a_syntax_error_names_its_file_and_line(saved):
    assert refusal(saved("# é\ndef main():\n    return 'é'\n")) is None
    assert refusal(saved("# é\n\ndef main()\n    pass\n")) == (
        "'main.py' has a syntax error at line 3: expected ':'. Fix that line."
    )


@pytest.mark.parametrize(
    "fault",
    ["return 1", "break  # noqa", "x = (1,", "x = 'a", "  x = 1", "def f(a, a): pass", "nonlocal x", "x = '\0'"],
)
def test_an_error_is_found_also_after_newer_syntax(fault):
    assert "at line 3: " in refusal(f"{MAIN}X = int\n{fault}")
    assert "at line 3: " in refusal(f"{MAIN}type X = int\n{fault}")


def test_coding_lines_are_followed():
    code = MAIN + "x = 'é'\n"
    assert refusal(f"# coding: latin-1\n{code}type É = int\n".encode("latin-1")) is None
    assert refusal(f"# coding: of-a-package\n{code}".encode()) is None
    assert "line 2" in refusal(code.encode("latin-1"))


@pytest.mark.parametrize("newer", NEWER)
def test_newer_syntax_passes(newer):
    assert refusal(f"{newer}\n{MAIN}") is None
    assert "has no function named main. It has run (line 1)" in refusal(f"def run(): pass\n{newer}\n")


def test_what_a_newer_compiler_allows_passes():
    assert refusal(MAIN + "class A:\n def f(self):\n  [__x := 1 for _ in 'a']\n") is None
    assert refusal(MAIN + "[(b := 1) for a, b.c in []]") is None


def test_without_a_second_opinion_a_syntax_error_passes(monkeypatch):
    monkeypatch.setattr(python_syntax, "_NEWEST", "no-such-version")
    assert refusal(MAIN + "no second opinion") is None


@pytest.mark.parametrize(
    ("files", "entrypoint"),
    [
        ({"main.py": "import a\n" + MAIN, "a.py": "import main\nfrom bad import x", "bad.py": BROKEN}, None),
        ({"main.py": "from lib import bad\n" + MAIN, "lib/bad.py": BROKEN}, None),
        ({"main.py": "import lib\n" + MAIN, "lib/__init__.py": "from . import bad", "lib/bad.py": BROKEN}, None),
        ({"main.py": "import bad\n" + MAIN, "src/bad.py": BROKEN}, None),
        ({"a/main.py": "import bad\n" + MAIN, "a/bad.py": BROKEN}, None),
        ({"my.fn.py": "import bad\n" + MAIN, "bad.py": BROKEN}, "my.fn.py"),
        ({"a/b/main.py": "from ..bad import x\n" + MAIN, "a/bad.py": BROKEN}, None),
        ({"bad/main.py": MAIN, "bad/__init__.py": BROKEN}, None),
        ({"src/a/web.py": "import a.bad\n" + APP, "src/a/__init__.py": "", "src/a/bad.py": BROKEN}, "a.web:app"),
        ({".fissionproject": "fn", "fn/main.py": "import bad\n" + MAIN, "fn/bad.py": BROKEN, "bad.py": ""}, None),
    ],
)
def test_a_module_that_is_sure_to_load_is_checked(files, entrypoint):
    message = refusal(files, entrypoint)
    assert re.match(r"'[\w/]*bad[\w/]*\.py' has a syntax error at line 2: .* It is imported when '", message)


def test_only_the_entry_file_is_recoded():
    assert "save the file as UTF-8" in refusal({"main.py": "import a\n" + MAIN, "a.py": utf16("x = 1")})


@pytest.mark.parametrize(
    ("imports", "files"),
    [
        ("", {"bad.py": BROKEN, "__init__.py": BROKEN, "tests/test_a.py": BROKEN}),
        ("try: import bad\nexcept SyntaxError: pass", {"bad.py": BROKEN}),
        ("if False: import bad", {"bad.py": BROKEN}),
        ("def later(): import bad", {"bad.py": BROKEN}),
        ("import os, flask", {"os.py": BROKEN, "flask.py": BROKEN}),
        ("import bad", {"bad.py": BROKEN, "bad/__init__.py": ""}),
        ("import bad", {"bad.py": BROKEN, "bad.abi3.so": ""}),
        ("import bad", {"src/bad.py": BROKEN, "requirements.txt": "something"}),
        ("import requests", {"src/requests.py": BROKEN}),
        ("from yaml import load", {"yaml/load.py": BROKEN, "requirements.txt": "pyyaml"}),
        ("from lib import bad", {"lib/__init__.py": "bad = 1", "lib/bad.py": BROKEN}),
        ("import sys as s\ns.path.insert(0, 'new')\nimport bad", {"bad.py": BROKEN, "new/bad.py": ""}),
        ("import paths, bad", {"paths.py": "from sys import path\npath.insert(0, 'new')", "bad.py": BROKEN}),
    ],
)
def test_a_broken_file_that_may_never_load_passes(imports, files):
    assert refusal({"main.py": f"{imports}\n{MAIN}"} | files) is None


def test_what_the_adapters_get_around_passes():
    files = {"a/main.py": MAIN, "a/__init__.py": "import absent\nimport bad", "bad.py": BROKEN}
    assert refusal(files, "a.main.main") is None
    assert refusal({"web.py": BROKEN, "web/__init__.py": APP}, "web:app()") is None


@pytest.mark.parametrize("file", ["web.py", "a/web.py", "a/b/web.py", "src/a/web.py", "a/__init__.py"])
@pytest.mark.parametrize("in_package", [False, True])
def test_an_application_is_looked_up_as_its_adapter_is_told_to(file, in_package):
    python, marker = language("python"), str(Path(file).with_name("__init__.py"))
    tree, entrypoint = Tree.from_files({marker: ""} | {file: APP} if in_package else {file: APP}), f"{file}:app"
    shipped = Tree.from_zip(python.bundle(tree, entrypoint).archive(), as_uploaded=False)
    settings = json.loads(shipped.read("fission_adapter.json"))
    path = ImportPath(python.project(tree), python.entry(tree, entrypoint))
    assert (list(path.first), path.entry_module) == (settings["import_path"], settings["module"])


def test_a_missing_handler_is_refused_with_what_is_there():
    code = "def mian():\n    main = 1\n\nclass A:\n    def main(self): pass\n\nif __name__ == 'x': main()\n"
    assert refusal(code) == (
        "'main.py' has no function named main. It has mian (line 1), A (line 4). "
        "Add it, or set the entrypoint to the one that you mean."
    )
    assert "no function named main" in refusal("import sys\nsys.path.append('lib')")
    assert "no application named make. It has app (line 2)" in refusal(APP, "main:make()")


@pytest.mark.parametrize(
    "code",
    [
        "from a import *",
        "from a import b as run",
        "from . import run",
        "if 1:\n try:\n  with a: x, (run, *y) = b\n finally: pass",
        "for run in a: pass",
        "[(run := x) for x in a]",
        "def f(a=(run := print)): pass",
        "match a:\n case [run]: pass",
        "def f():\n global run\n run = print\nf()",
        "def __getattr__(name): return print",
        "globals()['r' + 'un'] = print",
        "exec(a)",
        "import sys\nsys.modules[__name__] = a",
        "import gives",
        "from registers import register\n@register\ndef f(): pass",
        "type X = int\nfrom a import *",
    ],
)
def test_any_way_to_bind_the_handler_passes(code):
    helpers = {
        "gives.py": "import main\nmain.run = print",
        "registers.py": "def register(f): f.__globals__.update(run=f)",
    }
    assert refusal({"main.py": code} | helpers, "main.run") is None


def test_nothing_runs_and_nothing_is_printed(tmp_path, capfd):
    with warnings.catch_warnings(action="error"):
        assert refusal(f"open({str(tmp_path / 'ran')!r}, 'w')\nx = '\\d' is 1\n{MAIN}") is None
    assert not list(tmp_path.iterdir()) and capfd.readouterr() == ("", "")


def test_huge_and_deep_code_is_no_trouble():
    # Python compiles a `finally` block once for each way out of its `try`, so this doubles at every level.
    doubling = "".join(f"{' ' * depth}try: a\n{' ' * depth}finally:\n" for depth in range(19)) + " " * 19 + "a;" * 200
    started = time.monotonic()
    for code in ("x = " + "-" * 50_000 + "1", "x = " + "1+" * 50_000 + "1", "#" * 2**21 + "\n(", doubling):
        assert refusal(f"{MAIN}{code}\n") is None
    refusal(MAIN + "(" * 100_000)
    chain = {f"m{number}.py": f"import m{number + 1}" for number in range(1100)}
    assert refusal({"main.py": "import m0\n" + MAIN} | chain) is None
    assert time.monotonic() - started < 30
    assert "line 2" in refusal(MAIN + "after the deep ones")


def test_threads_get_their_own_answers_from_a_new_process():
    OUTLINER.stop()
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda number: refusal(f"def f{number}(): pass"), range(40)))
    assert all(f"It has f{number} (line 1)" in answer for number, answer in enumerate(answers))


def test_damaged_code_is_refused_just_when_python_refuses_it():
    chance = random.Random(11)
    code = "import os\n\n\ndef main(a, b=2):\n    for x in [a, {'k': b}]:\n        if x:\n            return os.sep\n"
    for _ in range(30):
        at = chance.randrange(len(code))
        damaged = code[:at] + chance.choice(["", " ", "\n", ":", "(", "]", "'", "=", "\t"]) + code[at + 1 :]
        message = refusal(damaged, "main.main") or ""
        try:
            with warnings.catch_warnings(action="ignore"):
                compile(damaged, "", "exec")
        except SyntaxError as error:
            assert f"syntax error at line {error.lineno}:" in message, damaged
        else:
            assert "syntax error" not in message, damaged


def test_a_broken_module_is_refused_just_when_imports_lead_to_it():
    chance = random.Random(11)
    for _ in range(100):
        names = ["main", "a", "b", "c", "bad"]
        sure = {name: chance.sample(names, chance.randrange(3)) for name in names[:-1]}
        files = {
            f"{name}.py": "".join(f"import {each}\n" for each in used) + "if 0: import bad\n" + MAIN
            for name, used in sure.items()
        }
        reached = {"main"}
        for _ in names:
            reached |= {each for name in reached for each in sure.get(name, ())}
        assert (refusal(files | {"bad.py": BROKEN}) is not None) == ("bad" in reached), files


@pytest.mark.parametrize(
    ("name", "code", "entrypoint", "expected"),
    [
        ("nodejs", "const os = require('os');\nfunction handler() {}", None, "nothing. It has handler (line 2)"),
        ("nodejs", "\nexports.hello = () => 1", None, "no function named handler. It has hello (line 2)"),
        ("nodejs", "export async function a() {}\nexport { b as c };", "main.run", "a (line 1), c (line 2)"),
        ("go", "package main\nvar h http.Handler\nfunc helper() {}", None, "It has helper (line 3)"),
        ("php", "<?php\nfunction other() {}", "main.php::run", "named run. It has other (line 2)"),
        ("ruby", "\ndef handle(context)\nend", None, "named handler. It has handle (line 2)"),
        ("perl", "use strict;\nsub handle { 1 }", None, "code reference. It has handle (line 2)"),
        ("perl", "sub other { 1 }", "run", "no sub named run"),
    ],
)
def test_other_languages_refuse_a_handler_that_cannot_be_there(name, code, entrypoint, expected):
    assert expected in refusal(code, entrypoint, name)


@pytest.mark.parametrize(
    ("name", "source", "entrypoint"),
    [
        ("nodejs", "module.exports = require('lib')", "main.run"),
        ("nodejs", "export * from 'lib'", None),
        ("nodejs", "module.exports = { a, ...lib }", None),
        ("nodejs", "module.exports = { a } && lib", None),
        ("nodejs", "exports.a = 1; Object.assign(exports, lib)", None),
        ("nodejs", "export const a = 1, handler = () => a", None),
        ("nodejs", "this.handler = () => 1", None),
        ("nodejs", {"main.js": "", "package.json": '{"scripts": {"build": "make"}}'}, None),
        ("go", 'package main\nimport . "example.com/lib"', None),
        ("go", {"main.go": "package main", "b.go": "package main\nvar (\n\tA, Handler = f, g\n)"}, None),
        ("php", {"main.php": "<?php require 'a.inc';", "a.inc": "<?php function run() {}"}, "main.php::run"),
        ("php", "<?php function RUN() {}", "main.php::run"),
        ("ruby", "define_method('hand' + 'ler') { 1 }", None),
        ("ruby", {"handler.rb": "require 'a'", "Gemfile": "gem 'a'"}, None),
        ("ruby", {"handler.rb": "require_relative 'a'", "a.rb": "def self.handler = 1"}, "handler.rb:handler"),
        ("perl", "use Lib;", None),
        ("perl", "sub run { 1 }\n\\&run", None),
        ("perl", "sub make { sub :prototype() { 1 } }\nmake()", None),
    ],
)
def test_other_languages_pass_when_in_doubt(name, source, entrypoint):
    assert refusal(source, entrypoint, name) is None
