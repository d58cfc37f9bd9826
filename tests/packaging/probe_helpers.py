"""Stamped bundles in pods, and the code that the tests of probes and load failures share."""

from functools import cache

from pulumi_fission.core.packaging import PROBE_HEADER, PROBE_STATUS, REVISION_HEADER, Stamp, Tree, language
from tests.packaging.test_handlers import unzipped
from tests.runtimes.pods import build, lay_out

STAMP = Stamp(7, "app.revision", "the-token.1")
NOT_LOADED = "The function could not be loaded. See its log."


def probe(pod, token=STAMP.token):
    reply = pod.get("/", headers={PROBE_HEADER: token})
    assert reply.status_code == PROBE_STATUS, pod.log
    assert "close" in reply.headers.get("Connection", "") or reply.http_version == "HTTP/1.0"
    assert reply.headers["cache-control"] == "no-store"
    assert reply.headers["content-type"].lower() == "text/plain; charset=utf-8"
    return reply


def revisions(reply):
    return reply.headers.get_list(REVISION_HEADER)


@cache
def python_servers(root):
    """uvicorn and Waitress, installed once: a build for each application would take most of these tests' time."""
    files = {"app.py": "def app(environ, start_response): ...", "requirements.txt": "uvicorn\nwaitress\n"}
    bundle = language("python").bundle(Tree.from_files(files), "app:app")
    done, built = build("python", root / "servers", unzipped(bundle.archive()), bundle.build_command)
    assert done.returncode == 0, done.stdout
    return built / "_fission_adapter_python/installed"


def load(pod, name, files, entrypoint=None, *, stamp=STAMP, edits=()):
    """Specializes the pod, and returns the bundle. `edits` are pairs of texts, to shorten the adapter's waits."""

    def edited(contents):
        for old, new in edits:
            contents = contents.replace(old.encode(), new.encode())
        return contents

    bundle = language(name).bundle(Tree.from_files(files), entrypoint, stamp=stamp)
    if name == "perl":
        assert pod.specialize_v1(edited(bundle.archive().read())) < 300, pod.log
        return bundle
    package = {path: edited(contents) for path, contents in unzipped(bundle.archive()).items()}
    if name == "go":
        done, deployment = build(name, pod.root, package, bundle.build_command)
        assert done.returncode == 0, done.stdout
    else:
        deployment = lay_out(pod.root / "userfunc/deployarchive", package)
        if name == "python" and bundle.application:
            (deployment / "_fission_adapter_python/installed").symlink_to(python_servers(pod.root.parent))
    assert pod.specialize_from(deployment, bundle.entrypoint) < 300, pod.log
    return bundle
