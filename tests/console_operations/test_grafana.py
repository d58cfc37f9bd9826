"""Setting up tenants in Grafana, and their PostgreSQL roles."""

import asyncio
import re

import httpx
import psycopg
import pytest

from console_api.grafana.client import GrafanaClient
from console_api.grafana.service import DashboardService
from console_api.grafana.settings import GrafanaSettings
from pulumi_fission.core.errors import Unreachable
from tests.console_operations.grafana_mock import ADMIN, Organisation
from tests.console_operations.helpers import ALICE, BOB, call, recorder_for


@pytest.fixture
def dsn(postgres):
    return postgres.new_database()


@pytest.fixture
async def replica(dsn, replicas, grafana):
    settings = GrafanaSettings(grafana_internal_url=grafana.url, grafana_public_url="https://charts.example/g/")
    async with httpx.AsyncClient(base_url=grafana.url, auth=ADMIN, timeout=60) as http:
        yield lambda database=None: DashboardService(settings, database or replicas(dsn), GrafanaClient(http, "admin"))


def connect_as_grafana(organisation):
    source = organisation.data_sources["fission-user-pg"]
    host, port = source["url"].split(":")
    return psycopg.connect(
        host=host,
        port=port,
        user=source["user"],
        password=source["secureJsonData"]["password"],
        dbname=source["jsonData"]["database"],
        sslmode=source["jsonData"]["sslmode"],
        autocommit=True,
    )


def expand_macros(query):
    """As the documentation of Grafana's PostgreSQL data source gives them."""
    query = re.sub(r"\$__timeFilter\((\w+)\)", r"\1 BETWEEN '2020-01-01T00:00:00Z' AND '2100-01-01T00:00:00Z'", query)
    return re.sub(r"\$__timeGroupAlias\((\w+), \$__interval\)", r'floor(extract(epoch from \1)/60)*60 AS "time"', query)


async def test_each_dashboard_and_role_sees_its_own_tenants_rows_only(database, grafana, replica, postgres):
    recorder = recorder_for(database)
    call(recorder, ALICE, "alices", duration_ms=10)
    call(recorder, ALICE, "alices", duration_ms=30, status_code=500)
    recorder.record_change(ALICE, "alices", "create")
    call(recorder, BOB, "bobs", duration_ms=999)
    recorder.record_change(BOB, "bobs", "create")
    await recorder.flush()
    dashboards = replica()
    await asyncio.gather(dashboards.url(ALICE), dashboards.url(BOB))

    organisation = grafana.named(ALICE)
    with connect_as_grafana(organisation) as alice, connect_as_grafana(grafana.named(BOB)) as bob:
        shown = {}
        for panel in organisation.dashboards["fission-usage"]["panels"]:
            (target,) = panel["targets"]
            cursor = alice.execute(expand_macros(target["rawSql"]))
            shown[panel["title"]] = cursor.fetchall()
            assert target["datasource"]["uid"] == "fission-user-pg"
            assert target["format"] == "table" or cursor.description[0].name == "time"
        assert all(shown.values()) and "bobs" not in str(shown)
        assert shown["Functions"] == [("alices", 2, 1, 30)]
        assert (shown["Calls"], shown["Errors"]) == ([(2,)], [(1,)])

        assert bob.execute("SELECT DISTINCT namespace FROM tenant_invocations").fetchall() == [(BOB,)]
        assert alice.execute("SELECT * FROM tenant_invocations WHERE namespace = %s", [BOB]).fetchall() == []
        alice.execute("SET default_transaction_read_only = off")
        for statement in (
            "SELECT * FROM invocations",
            "SELECT * FROM audit_log",
            "SELECT * FROM console_jobs",
            "UPDATE grafana_tenants SET role_name = session_user",
            "DELETE FROM tenant_invocations",
            f"SET ROLE {bob.info.user}",
        ):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                alice.execute(statement)
        assert alice.info.password not in postgres.log


async def test_replicas_set_a_tenant_up_once(grafana, replica):
    (url,) = set(await asyncio.gather(*(replica().url(ALICE) for _ in range(3))))
    organisation = grafana.named(ALICE)
    assert url == f"https://charts.example/g/public-dashboards/{organisation.shares['fission-usage']['accessToken']}"
    connect_as_grafana(organisation).close()
    assert await replica().url(ALICE) == url
    assert grafana.writes == 5


async def test_a_failed_setup_is_finished_and_a_lost_one_is_made_again(grafana, replica):
    dashboards = replica()
    grafana.failing = "/api/dashboards/db"
    with pytest.raises(Unreachable, match=r"POST /api/dashboards/db failed \(status 500\)"):
        await dashboards.url(ALICE)
    grafana.failing = None
    url = await dashboards.url(ALICE)

    grafana.named(ALICE).shares["fission-usage"]["isEnabled"] = False
    assert await dashboards.url(ALICE) == url
    assert grafana.named(ALICE).shares["fission-usage"]["isEnabled"]

    grafana.reset()  # Bob now gets the number that Alice's organisation had.
    assert await dashboards.url(BOB) != await dashboards.url(ALICE)
    connect_as_grafana(grafana.named(ALICE)).close()


async def test_a_database_that_is_restored_under_another_name_still_shows_its_rows(
    dsn, database, grafana, postgres, replica, replicas
):
    recorder = recorder_for(database)
    call(recorder, ALICE, "alices")
    await recorder.flush()
    url = await replica(database).url(ALICE)
    await database.aclose()
    assert await replica(replicas(postgres.copy_of(dsn))).url(ALICE) == url

    with connect_as_grafana(grafana.named(ALICE)) as alice:
        assert alice.info.dbname.endswith("_copy")
        assert alice.execute("SELECT namespace FROM tenant_invocations").fetchall() == [(ALICE,)]


async def test_an_inherited_organisation_loses_its_login_to_every_row(grafana, replica):
    old = {"uid": "fission-user-pg", "name": "PostgreSQL", "user": "billing"}
    grafana.organisations[7] = Organisation(ALICE, data_sources={"fission-user-pg": old})
    await replica().url(ALICE)
    assert len(grafana.organisations) == 2
    with connect_as_grafana(grafana.organisations[7]) as alice:
        assert alice.info.user.startswith("fission_aaaaaaaaaaaaaaaa_")
