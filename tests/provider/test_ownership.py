"""Whatever happens to a resource's name, its provider or its run, its object is neither lost nor taken."""

import json
import os
import re
import signal
from contextlib import suppress

import psutil

from tests.provider.helpers import BUILDER, IMAGE, everything_in, gated_build, handler
from tests.support import eventually, has_ended

PLUGIN = r"pulumi-resource-fission|pulumi_fission\.provider"


def uids(cluster, namespace):
    return {key: each["metadata"]["uid"] for key, each in everything_in(cluster, namespace).items()}


def test_renames_and_replacements_keep_the_object(stack, cluster, namespace):
    def program(env, app, more=""):
        app_arguments = f'language="python", code={handler("hi")!r}, route="/{namespace}"'
        return f'fission.Environment({env}, image="{IMAGE}")\nfission.App({app}, {app_arguments})\n{more}'

    def alias(name):
        return f'opts=ResourceOptions(aliases=[pulumi.Alias(name="{name}")])'

    stack.write(program('"env"', '"app"')).up()
    made = uids(cluster, namespace)

    assert stack.write(program(f'"env2", {alias("env")}', f'"app2", {alias("app")}')).up().changes == {}

    refused = stack.write(program('"env2"', '"app3", name="app"')).up(check=False)
    assert "give the new one an alias" in refused.text

    newcomer = stack.write(program('"env2"', '"app2"', f'fission.Environment("env", image="{IMAGE}")'))
    assert f"Environment {namespace}/env belongs to this stack's resource 'env2'" in newcomer.preview(check=False).text
    assert uids(cluster, namespace) == made


def test_a_replacement_that_pulumi_forces_keeps_the_object(stack, cluster, namespace):
    """Pulumi creates the new resource first and then deletes the old, although both have one name."""
    program = f"""
        provider = fission.Provider("explicit", namespace="{namespace}") if EXPLICIT else None
        options = ResourceOptions(provider=provider)
        env = fission.Environment("env", image="{IMAGE}", opts=options)
        fission.Package("code", environment=env.name, code="# " + "big" * 100_000, opts=options)
        fission.App("app", language="python", code={handler("hi")!r}, route="/{namespace}",
            env_vars={{"A": "b"}}, opts=options)
    """
    stack.write(program.replace("EXPLICIT", "False")).up()
    made = uids(cluster, namespace)

    moved = stack.write(program.replace("EXPLICIT", "True")).up(
        "--replace=**::env", "--replace=**::code", "--replace=**::app"
    )
    assert moved.changes == {"env": "replace", "code": "replace", "app": "replace"}
    assert uids(cluster, namespace) == made
    stack.up("--refresh", "--expect-no-changes")


def test_new_credentials_replace_nothing_and_a_new_namespace_moves(stack, cluster, namespace):
    subject = {"kind": "ServiceAccount", "name": "deployer", "namespace": namespace}
    cluster.apply(
        {
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "RoleBinding",
            "metadata": {"name": "deployer", "namespace": namespace},
            "subjects": [subject],
            "roleRef": {"kind": "ClusterRole", "name": "cluster-admin", "apiGroup": "rbac.authorization.k8s.io"},
        }
    )
    first = cluster.kubeconfig_for(namespace, "deployer").read_text()
    stack.config["fission:kubeconfig"] = first
    stack.write(f'fission.Environment("kept", image="{IMAGE}"); fission.Environment("dropped", image="{IMAGE}")').up()
    assert json.loads(first)["users"][0]["user"]["token"] not in json.dumps(stack.checkpoint())
    kept = uids(cluster, namespace)["Environment/kept"]

    # The old token is void, the new credentials know the server by another name, and a delete has to use them.
    cluster.delete("ServiceAccount", namespace, "deployer")
    stack.config["fission:kubeconfig"] = cluster.kubeconfig.read_text().replace("//127.0.0.1", "//localhost")
    assert stack.write(f'fission.Environment("kept", image="{IMAGE}")').up().changes == {"dropped": "delete"}
    assert uids(cluster, namespace) == {"Environment/kept": kept}

    stack.config["fission:namespace"] = elsewhere = cluster.new_namespace()
    assert stack.up().changes == {"kept": "replace"}
    assert (list(uids(cluster, namespace)), list(uids(cluster, elsewhere))) == ([], ["Environment/kept"])


def test_a_run_that_is_killed_or_interrupted_is_finished_by_the_next(stack, cluster, namespace, tmp_path):
    gate = tmp_path / "gate"
    program = f"""
        env = fission.Environment("env", image="{IMAGE}", builder_image="{BUILDER}")
        fission.Package("code", environment=env.name, source_dir="src", build_command="sh build.sh")
    """
    stack.write(program, {"src/main.py": handler("hi"), "src/build.sh": gated_build(gate)})

    with stack.start("up", "--yes", "--skip-preview") as killed:
        eventually(gate.with_suffix(".reached").exists, timeout=180)
        children = psutil.Process(killed.pid).children(recursive=True)
        plugin = next(child for child in children if re.search(PLUGIN, " ".join(child.cmdline())))
        killed.kill()
        eventually(lambda: has_ended(plugin.pid))
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()
    assert "code" not in stack.resources()
    made = uids(cluster, namespace)
    stack.pulumi("cancel", "--yes")  # the lock

    with stack.start("up", "--yes", "--skip-preview") as interrupted:
        shown = ""
        while "building" not in shown:
            shown += (line := interrupted.stdout.readline())
            assert line, shown
        os.kill(interrupted.pid, signal.SIGINT)
        shown += interrupted.communicate(timeout=120)[0]
    assert "Run pulumi up again to finish" in shown
    assert "pulumi_fission/" not in shown  # a traceback of ours; newer language hosts print their own
    assert stack.resources()["code"]["initErrors"]

    gate.touch()
    assert stack.up().changes == {"code": "update"}
    assert stack.resources()["code"]["outputs"]["buildStatus"] == "succeeded"
    assert uids(cluster, namespace) == made


def test_ignore_changes_and_a_value_that_becomes_secret(stack, cluster, namespace):
    program = f"""
        def ignoring(*paths):
            return ResourceOptions(ignore_changes=list(paths))

        fission.Environment("env", image="{IMAGE}", poolsize=STEP, termination_grace_period=STEP,
            labels={{"frozen": "STEP", "moving": "STEP"}}, opts=ignoring("termination_grace_period", "labels.frozen"))
        fission.Package("code", environment="env", source_dir="src", labels={{"v": "STEP"}},
            opts=ignoring("source_dir"))
        note = "for your eyes only"
        fission.Environment("noted", image="{IMAGE}",
            annotations={{"note": pulumi.Output.secret(note) if STEP == 2 else note}})
    """
    stack.write(program.replace("STEP", "1"), {"src/main.py": handler("one")}).up()
    shipped = cluster.get("Package", namespace, "code")["spec"]

    changed = stack.write(program.replace("STEP", "2"), {"src/main.py": handler("two")}).up()
    assert changed.changed_paths("env") == {"poolsize", "labels.moving"}
    assert changed.changed_paths("code") == {"labels.v"}
    env = cluster.get("Environment", namespace, "env")
    assert (env["spec"]["poolsize"], env["spec"]["terminationGracePeriod"]) == (2, 1)
    assert env["metadata"]["labels"] == {"frozen": "1", "moving": "2"}
    assert cluster.get("Package", namespace, "code")["spec"] == shipped
    assert "for your eyes only" not in json.dumps(stack.checkpoint())
