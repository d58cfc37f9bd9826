"""The translation of values, paths and secrets, which needs no engine."""

import base64

import pytest
from google.protobuf.json_format import MessageToDict
from google.protobuf.struct_pb2 import Struct
from hypothesis import given, settings
from hypothesis import strategies as st

from pulumi_fission.core.kinds import KINDS
from pulumi_fission.core.lifecycle import UNKNOWN
from pulumi_fission.provider import imports
from pulumi_fission.provider.config import check_config, settings_of
from pulumi_fission.provider.protocol import provider_pb2
from pulumi_fission.provider.secrecy import Secrets
from pulumi_fission.provider.shapes import object_shape
from pulumi_fission.provider.values import SECRET, SIGNATURE, UNKNOWN_STRING, decode, encode, path_keys, property_path

TRIGGER, PACKAGE = object_shape(KINDS["HTTPTrigger"]), object_shape(KINDS["Package"])
PROVIDER_URN = "urn:pulumi:dev::test::pulumi:providers:fission::default"
quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)
keys = st.sampled_from(["snake_case", "camelCase", "a.b", "x/y", "__two", "é"])
free_json = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.text() | st.just(0.5) | st.just(UNKNOWN),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)


def struct(values):
    made = Struct()
    made.update(values)
    return made


def secret(value):
    return {SIGNATURE: SECRET, "value": value}


@quick
@given(st.dictionaries(keys, free_json), st.sets(keys))
def test_free_json_and_its_secrets_survive_a_round_trip(overrides, hidden):
    values, found = {"spec_overrides": dict(sorted(overrides.items()))}, Secrets()
    paths = {("spec_overrides", key) for key in hidden & overrides.keys() if overrides[key] is not UNKNOWN}
    back = decode(encode(values, TRIGGER, paths), TRIGGER, found)
    assert back == values
    assert {key: type(value) for key, value in back["spec_overrides"].items()} == {
        key: type(value) for key, value in overrides.items()
    }
    assert found.paths == paths


def test_fields_are_renamed_at_every_depth_and_map_keys_never():
    values = {
        "route_config": {"gateways": [{"section_name": UNKNOWN}], "annotations": {"tls_secret": "x"}},
        "keep_prefix": True,
    }
    sent = encode(values | {"host": None}, TRIGGER)
    assert MessageToDict(sent) == {
        "routeConfig": {"gateways": [{"sectionName": UNKNOWN_STRING}], "annotations": {"tls_secret": "x"}},
        "keepPrefix": True,
    }
    assert decode(sent, TRIGGER, Secrets()) == values


@quick
@given(st.text(st.characters(exclude_characters="\\"), min_size=1))
def test_any_key_survives_as_a_property_path(key):
    assert path_keys(property_path(("spec_overrides", key), TRIGGER)) == ["specOverrides", key]


def test_paths_are_spelt_as_pulumi_does():
    assert property_path(("files", "main.py"), PACKAGE) == 'files["main.py"]'
    assert (
        property_path(("route_config", "gateways", "0", "section_name"), TRIGGER)
        == "routeConfig.gateways[0].sectionName"
    )


def test_what_follows_from_a_secret_is_secret():
    found = Secrets()
    decode(struct({"path": secret("/hook-s3cr3t"), "methods": ["GET", secret("PUT")]}), TRIGGER, found)
    state = {"path": "/hook-s3cr3t", "methods": ["PUT", "GET"], "url": "http://r/hook-s3cr3t", "uid": "1"}
    assert MessageToDict(encode(state, TRIGGER, found.paths_in(state, TRIGGER))) == {
        "path": secret("/hook-s3cr3t"),
        "methods": secret(["PUT", "GET"]),
        "url": secret("http://r/hook-s3cr3t"),
        "uid": "1",
    }


@pytest.mark.parametrize(
    ("value", "message", "scrubbed"),
    [
        ("hunter2hunter2", "bad value xhunter2hunter2x", "bad value x[secret]x"),
        ("abc", "abc in abcdef", "[secret] in abcdef"),
        ("1", "line 1", "line 1"),
        ("first line\n  TOKEN = 'xyz'\n", "error at: TOKEN = 'xyz'", "error at: [secret]"),
        ('say "no"', 'got "say \\"no\\""', 'got "[secret]"'),
        ("password", f"data: {base64.b64encode(b'password').decode()}", "data: [secret]"),
        ("curl https://me:tok3n@example.test/", "401 for me:tok3n", "401 for me:[secret]"),
    ],
)
def test_secrets_are_scrubbed_in_the_forms_that_errors_repeat(value, message, scrubbed):
    found = Secrets()
    found.add(("code",), value)
    assert found.scrub(message) == scrubbed


def test_config_takes_s3_as_json_text_and_encrypts_its_credentials():
    s3 = '{"bucket": "code", "readAccess": "public-read", "accessKeyId": "AKID", "secretAccessKey": "shh-shh"}'
    checked = check_config(provider_pb2.CheckRequest(urn=PROVIDER_URN, news=struct({"s3": s3, "kubeconfig": "/k"})))
    assert not checked.failures
    stored = MessageToDict(checked.inputs)
    assert (stored["kubeconfig"], stored["s3"]["secretAccessKey"]) == (secret("/k"), secret("shh-shh"))
    configured, hidden = settings_of(checked.inputs)
    assert configured.s3.secret_access_key == "shh-shh"
    assert hidden.scrub("/k: shh-shh") == "/k: [secret]"


def test_config_names_a_misspelt_or_invalid_setting():
    given_config = struct({"contxt": "prod", "s3": {"bucket": "code"}, "version": "1.0.0", "routerUrl": UNKNOWN_STRING})
    failures = check_config(provider_pb2.CheckRequest(urn=PROVIDER_URN, news=given_config)).failures
    assert [failure.reason.partition(":")[0] for failure in failures] == ["s3.readAccess", "contxt"]
    assert "Did you mean `context`?" in failures[1].reason


def test_an_empty_kubeconfig_does_not_fall_back_to_the_current_cluster():
    (failure,) = check_config(provider_pb2.CheckRequest(urn=PROVIDER_URN, news=struct({"kubeconfig": ""}))).failures
    assert "is empty" in failure.reason


@pytest.mark.parametrize(
    ("command", "answers"),
    [
        ("pulumi preview", [True, True]),
        ("pulumi -C up preview", [True, True]),
        ("pulumi import --preview-only -f x.json", [True, True]),
        ("pulumi import -f x.json", [True, False]),
        ("pulumi -s preview up --yes", [True, False]),
        ("pulumi up -yf", [False, False]),
        ("pulumi up --skip-preview", [False, False]),
        ("", [False, False]),
    ],
)
def test_an_import_counts_as_previewed_by_the_command_line(command, answers, monkeypatch, tmp_path):
    monkeypatch.setattr(imports, "engine_command_line", lambda: tuple(command.split()))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert [imports.is_previewed("urn") for _ in answers] == answers
    assert not list(tmp_path.iterdir())
