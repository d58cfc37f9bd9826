"""The cause and the places that are read from what runtimes and builds print."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from console_api.functions.tracebacks import explain
from pulumi_fission.core.packaging import Tree

LINES = "\n" * 40
TREE = Tree.from_files(
    dict.fromkeys(["main.py", "decoder.py", "server.py", "lib/a b.js", "src/a.ts", "main.go", "server.go"], LINES)
    | dict.fromkeys(["main.php", "handler.rb", "lib/a.rb", "main.pl", "lib/A.pm", "Gemfile"], LINES)
    | {"main.js": f'// nope\nimport x from "nope";{LINES}', "requirements.txt": "# six\nflask\nSix==99\n"}
    | {"package.json": '{"dependencies": {\n"msw": "1",\n"ms": "99"}}'}
)
BUILD_END = '\nError building deployment package: error waiting for cmd "sh": exit status 1'
LOGS = {
    "python-pod": (
        'Traceback (most recent call last):\n  File "/app/server.py", line 9, in call\n    f()\n'
        '  File "/userfunc/deployarchive/fission_adapter_python/handler.py", line 3, in f\n    g()\n'
        '  File "/userfunc/deployarchive/main.py", line 4, in main\n    json.loads("x")\n'
        '  File "/usr/local/lib/python3.13/json/decoder.py", line 35, in raw_decode\n    raise X\n'
        '  File "uvicorn/main.py", line 7, in run\nValueError: no good',
        "ValueError: no good",
        ["main.py:4"],
    ),
    "python-group": (
        '  + Exception Group Traceback (most recent call last):\n  |   File "main.py", line 2, in <module>\n'
        "  |     raise group\n  | ExceptionGroup: g (1 sub-exception)\n    | ValueError: 1",
        "ExceptionGroup: g (1 sub-exception)",
        ["main.py:2"],
    ),
    "pip-line": (
        "ERROR: Invalid requirement: 'a b'\n    a b\n      ^ (from line 2 of /packages/x-pkg-1/requirements.txt)"
        + BUILD_END,
        "Invalid requirement: 'a b'",
        ["requirements.txt:2"],
    ),
    "pip-version": (
        f"ERROR: Could not find a version\nERROR: No matching distribution found for six==99{BUILD_END}",
        "No matching distribution found for six==99",
        ["requirements.txt:3"],
    ),
    "node-syntax": (
        "lib/a b.js:2\nconst = 2;\n      ^\n\nSyntaxError: Unexpected token '='\n    at f (main.js:1:1)",
        "SyntaxError: Unexpected token '='",
        ["lib/a b.js:2", "main.js:1:1"],
    ),
    "node-pod": (
        "TypeError: x is null\n    at f (file:///userfunc/deployarchive/lib/a%20b.js?attempt=2:3:8)\n"
        "    at /userfunc/deployarchive/node_modules/x/main.js:5:1\n"
        "    at async file:///userfunc/deployarchive/fission_adapter_nodejs/handler.mjs:60:5",
        "TypeError: x is null",
        ["lib/a b.js:3:8"],
    ),
    "node-import": (
        "Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'nope' imported from main.js {\n  code: 'X'\n}",
        "Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'nope' imported from main.js",
        ["main.js:2"],
    ),
    "node-export": ("main.js exports no function", "main.js exports no function", ["main.js:1"]),
    "npm": (
        f"npm error code ETARGET\nnpm error notarget No matching version found for ms@99.{BUILD_END}",
        "No matching version found for ms@99.",
        ["package.json:3"],
    ),
    "esbuild": (f'../built/src/a.ts:2:9: ERROR: Unexpected ")"{BUILD_END}', 'ERROR: Unexpected ")"', ["src/a.ts:2:9"]),
    "tsc": (f"src/a.ts(1,7): error TS2322: Wrong.{BUILD_END}", "error TS2322: Wrong.", ["src/a.ts:1:7"]),
    "go-build": (
        f"# function\n./main.go:2:16: undefined: nope\n./server.go:3:9: unused{BUILD_END}",
        "undefined: nope",
        ["main.go:2:16", "server.go:3:9"],
    ),
    "go-pod": (
        "2026/01/01 08:07:24 http: panic serving 10.0.0.1:33232: bad pattern\nnet/http.(*conn).serve.func1()\n"
        "\t/usr/local/go/src/net/http/server.go:18 +0xbd\nfunction.init()\n\t/usr/src/x-pkg-1/main.go:3 +0x64c\n"
        "main.open({0x1})\n\t/build/server.go:25 +0xca",
        "panic: bad pattern",
        ["main.go:3"],
    ),
    "php-pod": (
        "Exception: boom in /userfunc/deployarchive/fission_adapter_entry.php:2\n"
        "#0 /userfunc/deployarchive/fission_adapter.runtime.php(3): handler()",
        "Exception: boom",
        ["main.php:2"],
    ),
    "ruby-syntax": (
        "handler.rb:1:in 'Kernel#require_relative': lib/a.rb:2: syntax errors found\n> 2 | x = )\n"
        "    |   ^ expected an expression\n\tfrom handler.rb:1:in '<top (required)>'",
        "syntax error: expected an expression",
        ["lib/a.rb:2", "handler.rb:1"],
    ),
    "bundler": (
        f"[!] There was an error parsing `Gemfile`: no.\n\n #  from /packages/x-pkg-1/Gemfile:2{BUILD_END}",
        "There was an error parsing `Gemfile`: no.",
        ["Gemfile:2"],
    ),
    "perl-module": (
        "Can't locate Nope.pm in @INC (@INC contains: /etc/perl) at lib/A.pm line 3.\n"
        "BEGIN failed--compilation aborted at lib/A.pm line 3.\nCompilation failed in require at main.pl line 1.",
        "Can't locate Nope.pm in @INC",
        ["lib/A.pm:3", "main.pl:1"],
    ),
    "unknown": (f"Could not reach the index. Try\nagain.{BUILD_END}", "", []),
}


@pytest.mark.parametrize(("log", "summary", "places"), LOGS.values(), ids=LOGS)
def test_only_the_users_own_files_are_blamed(log, summary, places):
    found = explain(log, TREE, "main.php")
    assert found.summary == summary
    assert [f"{each.path}:{each.line}:{each.column or ''}".rstrip(":") for each in found.locations] == places
    assert "fission_adapter" not in found.log


def test_paths_start_at_the_archive_when_the_project_is_in_a_folder_of_it():
    tree = Tree.from_files({".fissionproject": "services/shop", "services/shop/main.py": LINES, "main.py": LINES})
    found = explain('  File "main.py", line 2, in <module>\nKeyError: 1', tree)
    assert found.locations[0].path == "services/shop/main.py"
    assert 'File "services/shop/main.py"' in found.log


PIECES = sorted({word for log, _, _ in LOGS.values() for word in log.split(" ")})


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*PIECES, "\n", " ", " ", "0", "9" * 30]) | st.text(max_size=3), max_size=40))
def test_any_log_gives_places_that_exist(pieces):
    for place in explain(" ".join(pieces), TREE, "main.php").locations:
        assert 1 <= place.line <= TREE.read(place.path).count(b"\n") + 1
