"""An application through the Pulumi CLI."""

import httpx

from tests.provider.stacks import Stack
from tests.support import eventually

PROGRAM = """
from pathlib import Path

config = pulumi.Config()
app = fission.App(
    "shop",
    language="nodejs",
    source_dir=Path("shop"),
    include={"common": Path("libs") / "common"},
    host=config.require("host"),
    ingress={"tls_secret": "certificate"},
    env_vars={"STACK": pulumi.get_stack()},
)
pulumi.export("url", app.url)
"""
FILES = {
    "shop/server.js": "require('http').createServer((req, res) => res.end(require('./common') + req.url)).listen(80)",
    "shop/bun.lock": "",
    "libs/common/index.js": "module.exports = process.env.STACK",
}


def test_a_dev_and_a_prod_stack_of_one_program_share_a_cluster(tmp_path, cluster, namespace):
    namespaces, stacks = {"dev": namespace, "prod": cluster.new_namespace()}, {}
    try:
        for name, own in namespaces.items():
            config = {"test:host": f"{own}.example.com"}
            stacks[name] = Stack(tmp_path / name, cluster, own, name=name, config=config).write(PROGRAM, FILES)
        preview = stacks["dev"].preview()
        assert all(word in preview.text for word in ("matchPrefix", "PATCH", "application", "bun.lock is not used"))
        for stack in stacks.values():
            stack.up()
        assert stacks["dev"].outputs()["url"] == f"https://{namespace}.example.com/shop"

        def answer(own):
            headers = {"Host": f"{own}.example.com"}
            return httpx.delete(f"{cluster.router_url}/shop/a", headers=headers, timeout=120, trust_env=False).text

        eventually(lambda: [answer(own) for own in namespaces.values()] == ["dev/a", "prod/a"])
        # Fission names each Ingress after its trigger, all in one namespace.
        assert len({cluster.list("HTTPTrigger", own)[0]["metadata"]["name"] for own in namespaces.values()}) == 2
    finally:
        cluster.discard_namespace(namespaces["prod"])
