"""The checker on each language's own tool, and on tree-sitter when PATH has none."""

import asyncio
import sys

import pytest

from console_api.assist.checker import Checker, TooComplex
from console_api.assist.process import ProcessLimits
from console_api.assist.settings import AssistSettings
from console_api.shared.errors import RateLimited
from fission_local import tools
from fission_local.runtimes import RUNTIMES
from pulumi_fission.core.packaging import LANGUAGES
from tests.packaging.form import windows
from tests.support import eventually, has_ended

# Good code, then code with a fault on line 3.
CODE = {
    "python": ("async def main():\n    return 'é'\n", "def main():\n    x = 'é'\n    return = 1\n"),
    "nodejs": ("import x from 'x';\nexport default await x;\n", "import x from 'x';\n\nconst a = ) 1;\nx();\n"),
    "go": (
        "func Handler(w http.ResponseWriter, r *http.Request) {\n}",
        "func Handler() {\n\tfmt.Print(1)\n\tx := )\n}\n",
    ),
    "php": ("function handler() {\n  return 'é';\n}\n", "<?php\nfunction handler() {\n  return 1 +;\n}\n"),
    "ruby": ("def handler(context)\n  'é'\nend\n", "def handler\n  x = 1\n  y = ) 2\nend\n"),
    "perl": (
        "sub handler {\n  my ($r) = @_;\n  return qq{é};\n}\n",
        "sub handler {\n  my $x = 1;\n  my $y = ) 2;\n}\n",
    ),
}
OWN_PARSER = {"python": "python", "nodejs": "node", "go": "gofmt", "php": "php", "ruby": "ruby", "perl": "tree-sitter"}
WRITES = {
    "python": "open('{0}', 'w')",
    "nodejs": "require('fs').writeFileSync('{0}', '')",
    "go": "//go:generate touch {0}\npackage main",
    "php": "<?php touch('{0}');",
    "ruby": "#!/usr/bin/ruby -r{1}\nBEGIN {{ File.write('{0}', '') }}",
    "perl": "BEGIN {{ open my $file, '>', '{0}' }}",
}


def make_checker(**settings):
    return Checker(AssistSettings(**{"check_timeout": "60s"} | settings))


def check(name, code, checker=None):
    data = code.encode() if isinstance(code, str) else code
    return (checker or make_checker()).check("tenant", LANGUAGES[name], data)


@pytest.fixture
def use_tools_of(monkeypatch):
    return lambda name: monkeypatch.setenv(
        "PATH", tools.path_with([] if name == "python" else RUNTIMES[name].folders())
    )


@pytest.mark.parametrize("has_tools", [True, False], ids=["own-tool", "no-tools"])
@pytest.mark.parametrize("name", CODE)
async def test_good_code_passes_and_a_fault_has_its_line(name, has_tools, use_tools_of, monkeypatch, tmp_path):
    if has_tools:
        use_tools_of(name)
    else:
        monkeypatch.setenv("PATH", str(tmp_path))
    good, bad = CODE[name]
    passed = await check(name, windows(good))
    assert (passed.ok, passed.errors) == (True, [])
    assert passed.parser.startswith(OWN_PARSER[name] if has_tools or name == "python" else "tree-sitter")
    failed = await check(name, windows(bad))
    assert (failed.ok, failed.errors[0].line, failed.parser) == (False, 3, passed.parser), failed
    assert failed.errors[0].message


@pytest.mark.parametrize("name", WRITES)
async def test_checking_runs_nothing(name, use_tools_of, tmp_path):
    use_tools_of(name)
    marker, library = tmp_path / "ran", tmp_path / "library.rb"
    library.write_text(f"File.write('{marker}', '')")
    assert (await check(name, WRITES[name].format(marker, library))).ok
    assert not marker.exists()


@pytest.mark.parametrize(
    ("name", "code", "line", "column", "message"),
    [
        ("python", "x = 1\nreturn x", 2, 1, "'return' outside function"),
        ("python", "x = 1\n\0", 2, None, "null bytes"),
        ("nodejs", "with (a) {}\nreturn foo(1;", 2, 12, "missing )"),
        ("go", "func Handler() { x := ) }", 1, None, "expected operand"),
        ("go", "func Handler() {\n\tfmt.Print(1)\n", 2, None, "expected"),
    ],
)
async def test_faults_are_placed_in_the_code_as_it_was_sent(name, code, line, column, message, use_tools_of):
    use_tools_of(name)
    first = (await check(name, code)).errors[0]
    assert (first.line, first.column) == (line, column)
    assert message in first.message


def fake_node(folder, monkeypatch, script):
    (folder / "node").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "node").chmod(0o755)
    monkeypatch.setenv("PATH", tools.path_with([folder]))


async def test_a_broken_tool_gives_way_to_tree_sitter_and_sees_no_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("ASSISTANT_API_KEY", "secret")
    fake_node(tmp_path, monkeypatch, f"env > {tmp_path}/env; exit 127")
    result = await check("nodejs", "f(;")
    assert (result.ok, result.parser) == (False, "tree-sitter")
    assert "ASSISTANT" not in (tmp_path / "env").read_text()


async def test_a_slow_tool_is_ended_with_its_children(tmp_path, monkeypatch):
    fake_node(tmp_path, monkeypatch, f"sleep 600 & echo $! > {tmp_path}/pid; wait")
    with pytest.raises(TooComplex, match="within 1 s"):
        await check("nodejs", "", make_checker(check_timeout="1s"))
    eventually(lambda: has_ended(int((tmp_path / "pid").read_text())))


async def test_memory_is_limited():
    finished = await ProcessLimits(60, 128).run([sys.executable, "-S", "-c", "bytearray(200 * 2**20)"], b"")
    assert "MemoryError" in finished.output


async def test_code_too_deep_for_the_parser_is_a_clear_refusal():
    with pytest.raises(TooComplex):
        await check("python", "x = " + "-" * 100_000 + "1")


async def test_a_tenant_holds_one_slot_and_nobody_waits_for_ever():
    checker = make_checker(check_concurrency=2, check_timeout="20ms")

    async def take(namespace):
        async with checker.slot(namespace):
            return namespace

    async with checker.slot("greedy"):
        queued = asyncio.gather(*(take("greedy") for _ in range(5)), return_exceptions=True)
        async with checker.slot("other"):
            with pytest.raises(RateLimited):
                await take("third")
        assert all(isinstance(each, RateLimited) for each in await queued)
    assert await take("greedy") == "greedy"
