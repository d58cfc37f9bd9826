"""Team workspaces and API tokens."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from console_api.auth.teams import Teams, choose_workspace
from console_api.settings import ConsoleSettings
from console_api.shared.errors import ApiError
from console_api.tenants import is_tenant_namespace
from console_api.tenants.service import Caller
from console_api.tenants.tenant import Identity
from tests.console.harness import namespace_of, unique
from tests.console.samples import ok, refusal
from tests.support import eventually

TEAMS = Teams(ConsoleSettings())


def member_of(*groups, subject="ada"):
    return Identity(subject, "", "https://issuer.example", "prod", groups=groups)


def roles(teams, *groups):
    return {each.team: each.role for each in teams.workspaces_of(member_of(*groups))[1:]}


def test_groups_map_to_teams_and_roles():
    assert roles(TEAMS, "/payments", "/search/viewers", "Ops-Viewers", "ads-editors", "/eng/web", "", "/", "a\0") == {
        "payments": "editor",
        "search": "viewer",
        "Ops": "viewer",
        "ads": "editor",
        "eng/web": "editor",
    }
    assert roles(TEAMS, "a", "a-viewers") == roles(TEAMS, "a-viewers", "a") == {"a": "editor"}
    chosen = Teams(ConsoleSettings(team_groups="/fn.{team}", team_editor_suffixes=".rw"))
    assert roles(chosen, "fn.pay.rw", "fnXadsXrw", "everyone", "ads-viewers", "fn.ops-viewers") == {
        "pay": "editor",
        "ops": "viewer",
    }
    assert roles(Teams(ConsoleSettings(team_groups="none")), "pay", "pay-viewers") == {}
    with pytest.raises(ValueError, match=r"must hold \{team\} once"):
        ConsoleSettings(team_groups="admins")


@seed(14)
@settings(max_examples=200, deadline=None, database=None)
@given(st.lists(st.text(max_size=12), max_size=5))
def test_any_groups_give_distinct_namespaces_that_no_user_has(groups):
    personal, *teams = TEAMS.workspaces_of(member_of(*groups))
    namespaces = [each.namespace for each in teams]
    assert all(map(is_tenant_namespace, namespaces)) and len(set(namespaces)) == len(namespaces)
    assert not {member_of(subject=each.team).namespace for each in teams} & set(namespaces)
    assert TEAMS.workspaces_of(member_of(*reversed(groups), subject="grace"))[1:] == tuple(teams)
    assert personal.namespace == namespace_of("ada", "fission-")


def test_a_workspace_is_named_in_any_letter_case_unless_two_teams_differ_only_in_that():
    identity = member_of("Payments", "ops", "OPS")
    caller = Caller(identity, TEAMS.workspaces_of(identity))
    asked = ["", identity.namespace, "payments", "OPS"]
    assert [choose_workspace(caller, name).team for name in asked] == [None, None, "Payments", "OPS"]
    with pytest.raises(ApiError, match="not a member"):
        choose_workspace(caller, "Ops")


def test_members_share_a_workspace_whose_audit_log_names_each_person_and_token(console, cluster, users):
    ada, grace, team = users(), users(), unique("zahlungsverkehr")
    ada.join(team)
    grace.headers["X-Auth-Env"] = "dev"
    grace.join(team, f"{team}-editors")
    assert ada.namespace == grace.namespace
    assert cluster.get("namespace", None, ada.namespace)["metadata"]["annotations"]["fission-console/team"] == team

    issued = ok(ada.post("/tokens", json={"name": "ci", "expires_in": "90D"}))
    script = {"Authorization": f"Bearer {issued['token']}"}
    assert ok(console.http.post("/console/api/gateway-token", headers=script))["namespace"] == ada.namespace
    (listed,) = ok(grace.get("/tokens"))
    assert listed.pop("last_used_at") and (listed["created_by"], listed["role"]) == (ada.sub, "editor")
    assert listed.items() < issued.items() and "token" not in listed
    more = console.http.post("/console/api/tokens", json={"name": "more"}, headers=script)
    assert refusal(more) == (403, "forbidden")
    makers_own = script | {"X-Workspace": namespace_of(ada.sub)}
    assert refusal(console.http.get("/console/api/functions", headers=makers_own)) == (403, "forbidden")
    ok(grace.delete("/tokens/ci"))

    def entries():
        return [(entry["action"], entry["actor"]) for entry in ok(ada.get("/audit"))["entries"]]

    eventually(lambda: len(entries()) == 3)
    assert entries() == [
        ("api-token.revoke", grace.sub),
        ("gateway-token.rotate", f"{ada.sub} (API token ci)"),
        ("api-token.create", ada.sub),
    ]
    del ada.headers["X-Workspace"]
    assert ok(ada.get("/ns/status"))["namespace"] == namespace_of(ada.sub)
    assert entries() == []


def test_an_api_token_expires_and_bad_requests_for_one_are_refused(console, user):
    brief = {
        "Authorization": f"Bearer {ok(user.post('/tokens', json={'name': 'brief', 'expires_in': '1ms'}))['token']}"
    }
    eventually(lambda: "brief has expired" in console.http.get("/console/api/me", headers=brief).text)
    assert refusal(user.post("/tokens", json={"name": "brief"})) == (409, "already_exists")
    for wrong, cause in [
        ({"expires_in": "366d"}, "at most 365 days"),
        ({"expires_in": "never"}, "not a duration"),
        ({"expires_in": 30}, "not a duration"),
        ({"role": "admin"}, "'viewer' or 'editor'"),
    ]:
        reply = user.post("/tokens", json={"name": "other"} | wrong)
        assert reply.status_code == 400 and cause in reply.json()["detail"]
    assert [token["name"] for token in ok(user.get("/tokens"))] == ["brief"]


def test_an_api_token_does_not_bring_back_a_deleted_workspace(console, cluster, user):
    script = {"Authorization": f"Bearer {ok(user.post('/tokens', json={'name': 'ci'}))['token']}"}
    cluster.api.delete(f"/api/v1/namespaces/{user.namespace}").raise_for_status()
    assert "has been deleted" in console.http.get("/console/api/functions", headers=script).json()["detail"]
