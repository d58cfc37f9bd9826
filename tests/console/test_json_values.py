"""JSON bodies of too many values, which are refused before they are parsed."""

import json
import random

import pytest

from console_api.shared import json_values
from console_api.shared.json_values import MAX_VALUES, ValueCounter
from tests.console.samples import refusal

WIDE = b'{"changes":[' + b'{"abcdefgh":0},' * 3 * MAX_VALUES  # Never closed, so a parser would say something else.


def random_document(chance, depth=3):
    """A document, and how many commas and opening brackets it has outside its strings."""
    text = "".join(chance.choices('\\\\"",[{\n\u2222\u5c22é', k=chance.randrange(8)))
    if not depth or chance.random() < 0.2:
        return text, 0
    parts = [random_document(chance, depth - 1) for _ in range(chance.randrange(4))]
    values, separators = [value for value, _ in parts], max(len(parts), 1) + sum(count for _, count in parts)
    return chance.choice([values, {f"{at}{text}": value for at, value in enumerate(values)}]), separators


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32-le"])
def test_only_separators_outside_strings_count_however_the_body_is_cut(monkeypatch, encoding):
    chance = random.Random(1)
    for _ in range(300):
        document, separators = random_document(chance)
        body = json.dumps([0, document], ensure_ascii=chance.random() < 0.5).encode(encoding)
        counter, step = ValueCounter(), chance.choice([1, 2, 3, 7, 1000])
        for at in range(0, len(body), step):
            counter.add(body[at : at + step])
        for limit, is_over in ((separators + 1, True), (separators + 2, False)):
            monkeypatch.setattr(json_values, "MAX_VALUES", limit / 2)
            assert counter.is_over_limit == is_over, body


def test_a_body_at_the_limit_is_let_through():
    counter = ValueCounter()
    counter.add(json.dumps([[]] * MAX_VALUES).encode())
    assert not counter.is_over_limit


def test_every_json_route_refuses_many_values_unparsed_and_takes_many_commas(user):
    for method, path in (("PATCH", "/functions/x/files"), ("POST", "/functions"), ("POST", "/ai/ask")):
        reply = user.request(method, path, content=WIDE)
        assert (refusal(reply), "over 20,000 values" in reply.text) == ((400, "invalid_input"), True), path
    as_form = user.patch("/functions/x/files", content=WIDE, headers={"Content-Type": "multipart/form-data"})
    assert "takes JSON" in as_form.json()["detail"]
    table = {"changes": [{"path": "table.csv", "text": '"a",' + "," * 7_000_000}]}
    assert refusal(user.patch("/functions/x/files", json=table)) == (404, "not_found")
