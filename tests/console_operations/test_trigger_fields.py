"""How the fields of trigger requests are read."""

import posixpath
from urllib.parse import unquote, urlsplit

from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from console_api.triggers.consumer_manifests import QueueSpec
from console_api.triggers.schemas import NewTimeTrigger, NewWatchTrigger

seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)
PIECES = ["/", "/", "..", ".", "%2e", "%2E", "%2f", "\\", "?", "#", "a", "-b", "specialize", "v2", " ", "%", "é"]
label = st.from_regex(r"[a-z]([a-z.-]{0,5}[0-9])?", fullmatch=True)


@seeded
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_an_accepted_subpath_stays_under_its_function(subpath):
    try:
        trigger = NewTimeTrigger.model_validate(
            {"name": "t", "functionName": "f", "cron": "@daily", "subpath": subpath}
        )
    except ValidationError:
        return
    called = posixpath.normpath(unquote(urlsplit("/fission-function/ns/f" + trigger.subpath).path)) + "/"
    assert called.startswith("/fission-function/ns/f/")
    assert not called.removeprefix("/fission-function/ns/f/").startswith(("specialize/", "v2/specialize/"))


@seeded
@given(st.dictionaries(label, label, max_size=4), st.sampled_from(["=", "==", " = "]))
def test_a_selector_means_the_same_as_text_and_as_an_object(labels, equals):
    for selector in (labels, ", ".join(f"{key}{equals}{value}" for key, value in labels.items())):
        trigger = NewWatchTrigger.model_validate({"name": "t", "functionName": "f", "labelSelector": selector})
        assert trigger.label_selector == labels


def test_empty_fields_and_other_letter_case_from_go_clients_mean_the_usual():
    timer = NewTimeTrigger.model_validate(
        {"Name": "t", "FunctionName": "f", "Cron": "@daily", "method": "", "subpath": ""}
    )
    watch = NewWatchTrigger.model_validate({"name": "t", "functionname": "f", "resourceType": "", "labelSelector": ""})
    assert (timer.method, timer.subpath, watch.resource_type, watch.label_selector) == ("POST", "/", "pod", {})


def test_a_queue_trigger_of_the_first_release_is_read():
    stored = '{"function_name":"f","queue":"jobs","sqs_endpoint":"","region":"eu-west-1","concurrency":2}'
    assert QueueSpec.model_validate_json(stored) == QueueSpec(
        function_name="f", queue="jobs", region="eu-west-1", concurrency=2
    )
