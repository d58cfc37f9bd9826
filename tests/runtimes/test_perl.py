"""The stand-in for Fission's Perl images."""

import pytest

pytestmark = pytest.mark.slow

LANGUAGE = "perl"
HANDLERS = """
my %cases = (
    echo => sub {
        my $r = shift;
        send_as(JSON => [$r->method, [query_parameters->get_all('a')], $r->header('x-WHO'), $r->body]);
    },
    form => sub { body_parameters->get('n') },
    made => sub { status 201; content_type 'text/plain'; response_header 'X-Made' => 'yes'; content_type },
    refused => sub { send_error('no', 403); 'unreached' },
    hash => sub { +{ status => 404 } },
    dies => sub { die 'broken' },
);
sub { $cases{ $_[0]->query_parameters->get('case') }->(@_) };
"""


def test_the_handler_gets_dancers_request_and_keywords(pod):
    assert pod.specialize_v1(HANDLERS) == 200
    reply = pod.put("/?case=echo&a=1&a=%C3%A9", headers={"X-Who": "me"}, content="sent")
    assert reply.json() == ["PUT", ["1", "é"], "me", "sent"]
    assert pod.post("/?case=form", data={"n": "a b"}).text == "a b"
    made = pod.get("/?case=made")
    assert (made.status_code, made.text, made.headers["X-Made"]) == (201, "text/plain", "yes")
    assert pod.get("/?case=hash").text.startswith("HASH(0x")
    assert [pod.get(f"/?case={case}").status_code for case in ("refused", "dies")] == [403, 500]
    assert pod.get("/below").status_code == 404
    assert pod.specialize_v1(HANDLERS) == 400


def test_only_version_1_and_only_a_raw_file(pod):
    assert pod.specialize(HANDLERS) == 404
    assert pod.specialize_v1({"main.pl": HANDLERS}) == 500


def test_a_file_that_ends_in_no_code_reference_fails_on_a_call(pod):
    assert pod.specialize_v1("sub handler { 'x' } 1;") == 200
    assert pod.get("/").status_code == 500
