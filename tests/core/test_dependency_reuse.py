"""A namespace's Apps share what their builder has installed."""

import asyncio

from tests.core.deploying import Resource, connect
from tests.packaging.test_builds import BACKEND, LIB, inside
from tests.runtimes.pods import lay_out

# Each install of this library leaves a mark of its own in it.
MARKING = BACKEND.replace('write("lib.py")', """writestr("lib.py", f"MARK = '{__import__('uuid').uuid4()}'")""")


async def test_an_install_is_reused_by_edits_and_other_apps_of_its_namespace(cluster, namespace, fission, tmp_path):
    async def deploy(app, connection, word, library=""):
        files = {"main.py": f"import lib\ndef main(): return '{word} ' + lib.MARK", "requirements.txt": "./lib"}
        files |= inside("lib", LIB | {"backend.py": MARKING, "lib.py": library})
        await app.up(connection, language="python", route="", source_dir=str(lay_out(tmp_path / word, files)))
        reply = await connection.router.invoke(connection.settings.namespace, app.name, timeout=60)
        said, mark = reply.body.decode().split()
        assert said == word
        return mark

    one = Resource("App", "one")
    other = cluster.new_namespace()
    try:
        async with connect(cluster, other) as elsewhere:
            first, shared, foreign = await asyncio.gather(
                deploy(one, fission, "a"),
                deploy(Resource("App", "two"), fission, "b"),
                deploy(Resource("App", "one"), elsewhere, "c"),
            )
    finally:
        cluster.discard_namespace(other)
    assert await deploy(one, fission, "edited") == first == shared != foreign
    logs = [package["status"]["buildlog"] for package in cluster.list("Package", namespace)]
    assert sum("Reused the dependencies" in log for log in logs) == 2
    assert await deploy(one, fission, "newer", library="# changed") != first
