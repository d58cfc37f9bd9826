"""Projects of each package manager, built from the registries by the stand-in's builders, and then called."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from uv import find_uv_bin

from fission_local.runtimes import RUNTIMES
from pulumi_fission.core.packaging import language, read_project
from tests.packaging.test_handlers import unzipped
from tests.runtimes.pods import build, lay_out, running

pytestmark = pytest.mark.slow

# The newest `six` and `ms` are later ones, and `iniconfig` and `is-number` are development dependencies.
PYTHON = """
import importlib.util, six, lib
def main(): return [six.__version__, lib.NAME, bool(importlib.util.find_spec("iniconfig"))]
"""
NODE = """
const has = (name) => { try { return !!require.resolve(name) } catch { return false } };
const hooked = require("fs").readFileSync(`${__dirname}/hooked.txt`, "utf8");
module.exports = () => [require("ms/package.json").version, require("shared").name, has("is-number"), hooked];
"""
# A backend of its own, so that the build fetches none.
BACKEND = """
import zipfile
def build_wheel(folder, *_, **__):
    with zipfile.ZipFile(f"{folder}/lib-1-py3-none-any.whl", "w") as wheel:
        wheel.write("lib.py")
        wheel.writestr("lib-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: lib\\nVersion: 1\\n")
        wheel.writestr("lib-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("lib-1.dist-info/RECORD", "")
    return "lib-1-py3-none-any.whl"
"""
LIB = {
    "pyproject.toml": '[project]\nname = "lib"\nversion = "1"\n'
    '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "backend.py": BACKEND,
    "lib.py": "NAME = 'lib'",
}
SIX = "sha256:8b74bedcbbbaca38ff6d7491d76f2b06b3592611af620f8426e82dddb04a5ced"
MS = "sha512-Tpp60P6IUJDTuOq/5Z8cdskzJujfwqfOTkrwIwj7IRISpnkJnT6SyJ4PCPnGMoFjC9ddhal5KVIYtAt97ix05A=="
IS_NUMBER = "sha512-41Cifkg6e8TylSpdtTpeLVMqvSBEVzTttHvERD741+pnZ8ANv0004MRL43QKPDlK9cGvNp6NZWZUBlbGXYxxng=="


def inside(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def manifest(name, **fields):
    return json.dumps({"name": name, "version": "1.0.0"} | fields)


def answer(name, folder, root, entrypoint=None):
    """After an edit, whose build must install nothing, and give the same files as the first."""
    chosen, listings = language(name), []
    for word in ("first", "edited"):
        (folder / "word.txt").write_text(word)
        bundle = chosen.bundle(read_project(folder, {}, chosen, has_builder=True), entrypoint)
        assert bundle.warnings == ()
        package, kept = unzipped(bundle.archive()), str(root / "kept")
        done, deployment = build(name, root / word, package, bundle.build_command, FISSION_DEPENDENCIES_DIR=kept)
        assert done.returncode == 0, done.stdout
        assert not [path for path in deployment.rglob("*") if path.is_symlink()]
        listings.append({path.relative_to(deployment) for path in deployment.rglob("*")})
        shutil.rmtree(root / word / "source")  # A pod does not have the builder's disk.
    assert "Reused" in done.stdout
    assert not re.search(r"afresh|(npm|yarn) install|added \d|up to date|Successfully", done.stdout), done.stdout
    # What a package manager or a build backend leaves for itself is not kept.
    assert not [path for path in listings[0] ^ listings[1] if not {"__pycache__", ".yarn"} & set(path.parts)]
    with running(name, root) as pod:
        assert pod.specialize_from(deployment, bundle.entrypoint) < 300, pod.log + done.stdout
        reply = pod.get("/")
        assert reply.status_code == 200, pod.log
        return reply.json()


def uv(folder, *arguments):
    subprocess.run([find_uv_bin(), "--quiet", "--native-tls", *arguments], cwd=folder, check=True, timeout=300)


@pytest.mark.parametrize("lock", ["uv.lock", "pylock.toml"])
def test_a_member_of_a_uv_workspace(lock, tmp_path):
    member = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["six>=1.14", "lib"]\n'
    member += '[dependency-groups]\ndev = ["iniconfig"]\n[tool.uv.sources]\nlib = { workspace = true }\n'
    files = {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["app", "lib"]\n', **inside("lib", LIB)}
    repo = lay_out(tmp_path / "repo", files | {"app/pyproject.toml": member, "app/main.py": PYTHON})
    uv(repo, "lock", "--upgrade-package", "six==1.15.0")
    if lock == "pylock.toml":
        uv(repo / "app", "export", "--frozen", "--no-dev", "--no-editable", "--output-file", lock)
        (repo / "uv.lock").unlink()
    assert answer("python", repo / "app", tmp_path / "pod") == ["1.15.0", "lib", False]


POETRY = {
    "pyproject.toml": '[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = "^3.11"\n'
    'six = "^1.14"\nlib = { path = "../lib", develop = true }\n[tool.poetry.group.dev.dependencies]\niniconfig = "*"\n',
    "poetry.lock": f"""
[[package]]
name = "iniconfig"
version = "2.0.0"
optional = false
python-versions = ">=3.7"
groups = ["dev"]
files = []

[[package]]
name = "lib"
version = "1"
optional = false
python-versions = "*"
groups = ["main"]
files = []
develop = true
source = {{ type = "directory", url = "../lib" }}

[[package]]
name = "six"
version = "1.15.0"
optional = false
python-versions = "*"
groups = ["main"]
files = [{{ file = "six-1.15.0-py2.py3-none-any.whl", hash = "{SIX}" }}]

[metadata]
lock-version = "2.1"
python-versions = "^3.11"
content-hash = "0b9c2f1a52e8aad29466ac3bd0b9cd1a449e2ecd94bc99613f478750eee22e95"
""",
}
PIPENV = {
    "_meta": {"hash": {"sha256": ""}, "pipfile-spec": 6, "requires": {}, "sources": []},
    "default": {"six": {"version": "==1.15.0", "hashes": [SIX]}, "lib": {"path": "../lib", "editable": True}},
    "develop": {"iniconfig": {"version": "==2.0.0"}},
}


@pytest.mark.parametrize(
    "files",
    [
        pytest.param(POETRY, id="poetry"),
        pytest.param({"Pipfile.lock": json.dumps(PIPENV), "Pipfile": ""}, id="pipenv"),
        pytest.param({"requirements.txt": "six==1.15.0\r\n-e ./lib\r\n", **inside("lib", LIB)}, id="editable"),
        pytest.param(
            {"pyproject.toml": '[project]\nname = "a"\ndependencies = ["six==1.15.0"]', "lib.py": LIB["lib.py"]},
            id="no lock",
        ),
    ],
)
def test_python_dependencies(files, tmp_path):
    repo = lay_out(tmp_path / "repo", inside("app", files | {"main.py": PYTHON}) | inside("lib", LIB))
    assert answer("python", repo / "app", tmp_path / "pod") == ["1.15.0", "lib", False]


def workspace(spec, **root):
    own = {"dependencies": {"ms": "^2.0.0", "shared": spec}, "devDependencies": {"is-number": "^7.0.0"}}
    return {
        "package.json": manifest("root", private=True, **root),
        "packages/app/package.json": manifest("app", **own, scripts={"postinstall": "cat word.txt >> hooked.txt"}),
        "packages/app/main.js": NODE,
        "packages/shared/package.json": manifest("shared", main="made.js", scripts={"build": "cp source.js made.js"}),
        "packages/shared/source.js": "exports.name = 'shared'",
    }


NPM_LOCK = {
    "lockfileVersion": 3,
    "packages": {"node_modules/ms": {"version": "2.0.0", "integrity": MS}},
}
PNPM_LOCK = f"""lockfileVersion: '9.0'
settings: {{autoInstallPeers: true, excludeLinksFromLockfile: false}}
importers:
  .: {{}}
  packages/app:
    dependencies:
      ms: {{specifier: ^2.0.0, version: 2.0.0}}
      shared: {{specifier: 'workspace:*', version: 'link:../shared'}}
    devDependencies:
      is-number: {{specifier: ^7.0.0, version: 7.0.0}}
  packages/shared: {{}}
packages:
  is-number@7.0.0: {{resolution: {{integrity: {IS_NUMBER}}}}}
  ms@2.0.0: {{resolution: {{integrity: {MS}}}}}
snapshots:
  is-number@7.0.0: {{}}
  ms@2.0.0: {{}}
"""
YARN_1_LOCK = '# yarn lockfile v1\n\nis-number@^7.0.0:\n  version "7.0.0"\n\nms@^2.0.0:\n  version "2.0.0"\n'
YARN_LOCK = Path(__file__).with_name("yarn4.lock").read_text()
MEMBERS = {"workspaces": ["packages/*"]}


@pytest.mark.parametrize(
    "files",
    [
        pytest.param(workspace("*", **MEMBERS) | {"package-lock.json": json.dumps(NPM_LOCK)}, id="npm"),
        pytest.param(
            workspace("workspace:*") | {"pnpm-workspace.yaml": "packages: [packages/*]", "pnpm-lock.yaml": PNPM_LOCK},
            id="pnpm",
        ),
        pytest.param(workspace("1.0.0", **MEMBERS) | {"yarn.lock": YARN_1_LOCK}, id="yarn 1"),
        pytest.param(workspace("workspace:*", **MEMBERS) | {"yarn.lock": YARN_LOCK}, id="yarn 4"),
        pytest.param(workspace("file:../shared") | {"packages/app/package-lock.json": json.dumps(NPM_LOCK)}, id="file"),
    ],
)
def test_nodejs_dependencies(files, tmp_path):
    if files.get("yarn.lock") == YARN_1_LOCK:  # Yarn 1 obeys only an entry that has its download address.
        asked, env = ["npm", "view", "ms@2.0.0", "dist.tarball"], RUNTIMES["nodejs"].builder(tmp_path).env
        address = subprocess.check_output(asked, env=env, text=True, timeout=120).strip()
        files = files | {"yarn.lock": f'{YARN_1_LOCK}  resolved "{address}"\n'}
    folder = lay_out(tmp_path / "repo", files) / "packages/app"
    assert answer("nodejs", folder, tmp_path / "pod") == ["2.0.0", "shared", False, "edited"]


def test_the_start_scripts_modules_load_first_and_the_server_on_port_is_served(tmp_path):
    serve = "require('http').createServer((req, res) => res.end(JSON.stringify(%s))).listen(%s, '127.0.0.1');"
    files = {
        "package.json": manifest("a", scripts={"start": "node -r ./setup server.js", "build": "true"}),
        "setup.js": "globalThis.word = 'set up'",
        "server.js": serve % ("'metrics'", 0) + serve % ("word", "process.env.PORT"),
    }
    assert answer("nodejs", lay_out(tmp_path / "app", files), tmp_path / "pod") == "set up"


def test_a_build_script_makes_the_entrypoint_with_development_dependencies(tmp_path):
    scripts = {"build": "node make.js", "start": "node dist/server.js"}
    files = {
        "package.json": manifest("a", scripts=scripts, devDependencies={"is-number": "7.0.0"}),
        "make.js": "require('is-number'); require('fs').cpSync('src', 'dist', {recursive: true})",
        "src/server.js": "require('http').createServer((req, res) => res.end(`\"${__dirname.slice(-4)}\"`)).listen(80)",
    }
    assert answer("nodejs", lay_out(tmp_path / "app", files), tmp_path / "pod") == "dist"


@pytest.mark.parametrize("awaits", ["", "await"])
def test_typescript_with_no_set_up(awaits, tmp_path):
    place = "import.meta.dirname" if awaits else "__dirname"
    files = {
        "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}} // with a comment',
        "src/index.ts": f"import {{ Kind, place }} from '@/lib/kinds';\nconst kind: Kind = {awaits} Kind.B;\n"
        "import data from './data.json';\nexport const handler = async () => [kind, place, data.a];",
        "src/lib/kinds.ts": f"export enum Kind {{ A, B }}\nexport const place = {place}.slice(-3);",
        "src/data.json": '{"a": "json"}',
    }
    assert answer("nodejs", lay_out(tmp_path / "app", files), tmp_path / "pod") == [1, "lib", "json"]
