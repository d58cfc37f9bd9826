"""What `rollback` and `status` say of the next `pulumi up` is what Pulumi then does."""

from pulumi_fission.cli.comparison import PLAIN_UP_NOTE
from pulumi_fission.core.ownership import annotation_of
from tests.cli.commands import Shell
from tests.core.deploying import contents
from tests.provider.stacks import Stack
from tests.support import http_get

PROGRAM = """
import os
provider = fission.Provider("own", namespace="NAMESPACE", kubeconfig="config")
fission.App(
    "shop", language="python", source_dir="src", route="/NAMESPACE", env_vars={"WORD": os.environ["WORD"]},
    checks=[{"contains": os.environ["WORD"]}], opts=ResourceOptions(provider=provider),
)
"""


def source(version):
    return {"src/main.py": f"import os\ndef main():\n    return '{version} ' + os.environ['WORD']\n"}


def test_pulumi_does_what_the_rollback_says(cluster, namespace, tmp_path):
    def answer():
        return http_get(f"{cluster.router_url}/{namespace}", timeout=60).text

    # Only the stack says where the cluster and the namespace are.
    stack = Stack(tmp_path / "project", cluster, env={"WORD": "first-word", "KUBECONFIG": str(tmp_path / "none")})
    stack.write(PROGRAM.replace("NAMESPACE", namespace), source("v1") | {"config": cluster.kubeconfig.read_text()}).up()
    stack.env["WORD"] = "second-word"
    stack.write(files=source("v2")).up()
    shell = Shell(stack.dir / "src", stack.env)
    parts, mark = contents(cluster, namespace), annotation_of(cluster.get("Function", namespace, "shop"))

    refused = shell.run("rollback", "shop", "--stack", "dev", exit_code=1).stderr
    assert "check 1" in refused and "--skip-checks" in refused and "-word" not in refused
    assert answer() == "v2 second-word"
    refresh = "If the program is unchanged, `pulumi up --refresh` puts back the code and env_vars of revision 2."
    done = shell.json("rollback", "shop", "--stack", "dev", "--skip-checks")
    assert done["next_up"] == ["The stack still has revision 2.", PLAIN_UP_NOTE, refresh]
    assert answer() == "v1 first-word"
    assert (contents(cluster, namespace), annotation_of(cluster.get("Function", namespace, "shop"))) == (
        parts,
        mark,
    )
    shown = shell.run("status", "shop", "--stack", "dev").stdout
    assert "dev: differs in code, env_vars (the stack has revision 2)" in shown and refresh in shown

    plain = (stack.dir / "Pulumi.yaml").read_text()
    stack.write(files={"Pulumi.yaml": plain + "options: {refresh: always}\n"})
    assert "the next `pulumi up` puts back the code" in shell.run("status", "shop", "--stack", "dev").stdout
    assert stack.preview().changes == {"shop": "update"}
    stack.write(files={"Pulumi.yaml": plain})

    assert stack.up().changes == {}
    assert answer() == "v1 first-word"
    assert stack.up("--refresh").changes == {"shop": "update"}
    assert answer() == "v2 second-word"
    assert contents(cluster, namespace) == parts
    assert shell.run("status", "--stack", "dev").stdout.splitlines()[1].endswith("  same")

    stack.write(files=source("v3"))
    assert (
        "the next `pulumi up` deploys them" in shell.run("rollback", "shop", "--stack", "dev", "--skip-checks").stdout
    )
    assert stack.up().changes == {"shop": "update"}
    assert answer() == "v3 second-word"  # Not the variables of the revision that it was rolled back to.
