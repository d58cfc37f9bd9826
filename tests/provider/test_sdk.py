"""The generated SDK and reference, and the schema behind them."""

import inspect
import json
import os
import subprocess
import sys

import pytest

import pulumi_fission as fission
from pulumi_fission.casing import snake_case
from pulumi_fission.provider.codegen import ROOT, generated_files
from pulumi_fission.provider.codegen.names import name_in_token
from pulumi_fission.provider.schema import package_schema
from pulumi_fission.provider.shapes import camel_case
from tests.provider.helpers import SCRIPTS


def python(source, **env):
    done = subprocess.run(
        [sys.executable, "-c", source], capture_output=True, text=True, timeout=120, env=os.environ | env
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_generated_files_are_fresh():
    files = generated_files()
    stale = [path.name for path, text in files.items() if not path.exists() or path.read_text(encoding="utf-8") != text]
    assert not stale, "Run python -m pulumi_fission.provider.codegen"
    by_hand = {path.name for path in (ROOT / "pulumi_fission/_sdk").glob("*.py") if path not in files}
    assert by_hand == {"__init__.py", "launcher.py", "runtime.py"}


def test_everything_is_described_and_named_so_that_pulumi_spells_it_as_we_do():
    schema = package_schema()
    for token, spec in (schema["resources"] | schema["types"]).items():
        assert spec["description"], token
        for name, each in spec["properties"].items():
            assert each["description"], (token, name)
            assert camel_case(snake_case(name)) == name
            assert name not in ("id", "urn", "opts", "resourceName", "get")


def test_pulumi_accepts_the_schema(cluster, tmp_path):
    command = ["pulumi", "package", "get-schema", SCRIPTS / "pulumi-resource-fission"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | cluster.env, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["resources"].keys() == package_schema()["resources"].keys()


def test_the_core_loads_without_pulumi_and_the_sdk_without_the_core():
    loaded = "import sys; print(*sys.modules)"
    assert (
        "pulumi"
        not in python(f"from pulumi_fission import core; import pulumi_fission.core.lifecycle; {loaded}").split()
    )
    assert "pydantic" not in python(f"from pulumi_fission import *; App, get_function; {loaded}").split()
    assert {"App", "Provider", "ResourcesArgs", "get_environment_output"} <= set(dir(fission))
    with pytest.raises(AttributeError, match="no attribute 'Ap'"):
        fission.Ap  # noqa: B018


def test_a_program_can_be_unit_tested_with_mocks(tmp_path):
    source = """
import asyncio, json, pulumi, pulumi_fission as fission

class Mocks(pulumi.runtime.Mocks):
    def new_resource(self, args):
        print(json.dumps(args.inputs))
        return "default/route", args.inputs
    def call(self, args):
        raise NotImplementedError

class Route(fission.HTTPTrigger):
    pass

asyncio.set_event_loop(asyncio.new_event_loop())
pulumi.runtime.set_mocks(Mocks())

@pulumi.runtime.test
def check():
    later = pulumi.Output.from_input({"name": "b", "section_name": "y"})
    gateways = [fission.GatewayParentArgs(name="a", section_name="x"), later]
    route = Route("route", keep_prefix=True, route_config={"gateways": gateways, "annotations": {"tls_secret": "key"}})
    return route.route_config.apply(lambda config: print(json.dumps(config.gateways[1].section_name)))

check()
"""
    sent, section = map(json.loads, python(source, PULUMI_HOME=str(tmp_path), PATH="").splitlines())
    gateways = [{"name": "a", "sectionName": "x"}, {"name": "b", "sectionName": "y"}]
    assert sent == {"keepPrefix": True, "routeConfig": {"gateways": gateways, "annotations": {"tls_secret": "key"}}}
    assert section == "y"
    assert not list(tmp_path.iterdir())


def test_arguments_as_one_object_send_what_keywords_send(tmp_path):
    source = """
import asyncio, json, pathlib, pulumi, pulumi_fission as fission

sent = {}

class Mocks(pulumi.runtime.Mocks):
    def new_resource(self, args):
        sent[args.name] = args.inputs
        return "default/it", args.inputs
    def call(self, args):
        raise NotImplementedError

asyncio.set_event_loop(asyncio.new_event_loop())
pulumi.runtime.set_mocks(Mocks())

@pulumi.runtime.test
def check():
    given = {"source_dir": pathlib.Path("src"), "cors": fission.CorsArgs(max_age="1m"), "env_vars": {"a_b": "c"}}
    args, opts = fission.AppArgs(**given), pulumi.ResourceOptions(protect=True)
    protected = [
        fission.App("keywords", opts, **given),
        fission.App("positional", args, opts),
        fission.App("mixed", args, opts=opts),
        fission.App(resource_name="named", args=args, opts=opts),
        fission.App("no-args", None, opts),
    ]
    assert all(app._protect for app in protected)
    args.source_dir = "changed"
    fission.App("changed", args)
    fission.Function("own-args", args=["-v"])
    fission.Function("both-args", args=fission.FunctionArgs(args=["-v"]))
    fission.Provider("provider", fission.ProviderArgs(router_url="http://router"))
    return protected[1].cors.apply(lambda cors: sent.update(typed=isinstance(cors, fission.outputs.Cors)))

check()
print(json.dumps(sent))
"""
    sent = json.loads(python(source, PULUMI_HOME=str(tmp_path), PATH=""))
    inputs = {"sourceDir": "src", "cors": {"maxAge": "1m"}, "envVars": {"a_b": "c"}}
    assert sent == {
        **dict.fromkeys(("keywords", "positional", "mixed", "named"), inputs),
        "no-args": {},
        "changed": inputs | {"sourceDir": "changed"},
        **{name: {"args": ["-v"]} for name in ("own-args", "both-args")},
        "provider": {"routerUrl": "http://router"},
        "typed": True,
    }


def test_each_resource_has_a_class_with_all_of_its_arguments():
    schema = package_schema()
    for token, spec in (schema["resources"] | {"Provider": schema["provider"]}).items():
        parameters = inspect.signature(getattr(fission, f"{name_in_token(token)}Args")).parameters
        assert set(map(camel_case, parameters)) == set(spec["inputProperties"])
        required = {camel_case(name) for name, each in parameters.items() if each.default is each.empty}
        assert required == set(spec.get("requiredInputs", ()))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fission.App("a", fission.AppArgs(), route="/a"), "got both AppArgs and route"),
        (lambda: fission.App("a", fission.PackageArgs(environment="e")), "AppArgs, opts.*got a PackageArgs"),
        (lambda: fission.App("a", args={"route": "/a"}), "got a dict"),
        (lambda: fission.App("a", fission.AppArgs(), None, None), "too many"),
        (lambda: fission.App("a", rout="/a"), "unexpected keyword argument 'rout'"),
        (lambda: fission.TimeTrigger("a", function="f"), "missing 1 required keyword-only argument: 'cron'"),
    ],
)
def test_no_argument_is_ignored(call, message):
    with pytest.raises(TypeError, match=message):
        call()
