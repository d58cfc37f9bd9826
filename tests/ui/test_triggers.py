"""Triggers and usage in the browser."""

import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.console.harness import unique
from tests.support import eventually
from tests.ui.pictures import keep_picture

CODE = {"language": "python", "code": "def main():\n    return 'ok'\n", "verify": False}
TRIGGERS = "/console/functions/jobs/triggers"


@pytest.fixture(scope="module")
def owner(console):
    with console.user() as user:
        user.post("/functions", json={"name": "other", "route": "/users/{id}", **CODE}).raise_for_status()
        user.post("/functions", json={"name": "jobs", **CODE}).raise_for_status()
        yield user


def test_a_schedule_is_worded_by_the_timers_rules_keeps_its_zone_and_pauses(visit, owner):
    ada = visit(timezone_id="Asia/Tokyo")
    ada.sign_in(owner.sub, TRIGGERS)
    ada.press("Add schedule")
    expect(ada.field("Time zone")).to_have_value("Asia/Tokyo")
    ada.field("Cron expression").fill("0 9 * * ? *")
    ada.sees("Every hour, at minute 9")
    ada.field("Cron expression").fill("CRON_TZ=Europe/Paris */90 * * * *")
    ada.sees("Every hour, on the hour (Europe/Paris)")
    ada.sees("write @every 90m")
    ada.inspect()
    keep_picture(ada, "schedule dialog")
    ada.submit("Save schedule")

    ada.press("Pause jobs-schedule")
    expect(ada.region("Schedules")).to_contain_text("Paused")
    ada.press("Edit jobs-schedule")
    ada.page.get_by_role("radio", name="Daily").check()
    ada.submit("Save schedule")
    expect(ada.region("Schedules")).to_contain_text("At 09:00, every day (Europe/Paris)")
    stored = owner.get("/timetriggers/jobs-schedule").json()
    assert (stored["cron"], stored["paused"]) == ("CRON_TZ=Europe/Paris 0 9 * * *", True)
    ada.press("Resume jobs-schedule")
    expect(ada.region("Schedules")).to_contain_text("runs in")
    owner.delete("/timetriggers/jobs-schedule").raise_for_status()


def test_dialogs_do_not_undo_what_another_tab_changed_after_they_opened(visit, owner):
    ada = visit()
    ada.page.clock.install()
    owner.post("/kwtriggers", json={"name": "seen", "functionName": "jobs", "resourceType": "job"}).raise_for_status()
    ada.sign_in(owner.sub, TRIGGERS)

    def change_elsewhere(path, change, shown):
        owner.put(path, json=change).raise_for_status()
        ada.page.clock.fast_forward("16")
        expect(ada.page.locator("main").get_by_text(shown).first).to_be_attached()

    def conflicts(button, theirs):
        ada.press(button)
        expect(ada.page.get_by_role("alert")).to_contain_text("changed by someone else")
        expect(ada.page.get_by_role("dialog")).to_contain_text(theirs)
        ada.forgive("412")

    ada.press("Edit route")
    ada.field("Route").fill("/users/me")
    change_elsewhere("/functions/jobs/route", {"route": "/theirs"}, "/theirs")
    conflicts("Save route", "/theirs")
    assert owner.get("/functions/jobs").json()["route"] == "/theirs"
    keep_picture(ada, "route conflict")
    ada.submit("Save mine instead")
    expect(ada.region("HTTP")).to_contain_text("/users/me")
    expect(ada.region("HTTP").get_by_role("status").filter(has_text="/users/{id}")).to_be_visible()

    ada.press("Edit seen")
    change_elsewhere("/kwtriggers/seen", {"resourceType": "service"}, "When Services")
    conflicts("Save trigger", "watching services")
    ada.press("Cancel")
    ada.press("Delete seen")
    change_elsewhere("/kwtriggers/seen", {"resourceType": "job"}, "When Jobs")
    conflicts("Delete", "watching jobs")
    ada.submit("Delete it anyway")
    assert owner.get("/kwtriggers").json() == []


def test_a_failing_queue_shows_its_cause_and_its_log_opens_at_the_end(visit, owner, console):
    # The console's own address: the consumer must find no queue, and contact nothing else.
    queue = {"queue": "orders", "sqsEndpoint": f"{console.url}/no-queue", "accessKey": "id", "secretKey": "secret"}
    new = {"name": "orders", "functionName": "jobs", "concurrency": 10, **queue}
    owner.post("/mqtriggers", json=new).raise_for_status()
    ada = visit()
    ada.sign_in(owner.sub, TRIGGERS)
    eventually(lambda: len(owner.get("/mqtriggers/orders/logs").json()["entries"]) >= 15, timeout=120)
    expect(ada.region("SQS queues")).to_contain_text("FailingThe queue's server answered GetQueueUrl with status 404")
    ada.page.get_by_text("Consumer's log").click()
    log = ada.page.get_by_role("log", name="Log of orders")
    expect(log).to_contain_text("The queue orders cannot be used.")
    expect(log).not_to_contain_text('"level"')
    assert log.evaluate("(box) => box.scrollTop > 0 && box.scrollHeight - box.scrollTop - box.clientHeight < 2")
    ada.inspect()
    keep_picture(ada, "failing queue")
    owner.delete("/mqtriggers/orders").raise_for_status()


def test_usage_has_exact_numbers_and_no_link_to_a_deleted_function(visit, owner, console):
    now = datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S.%f")
    rows = [("jobs", "http")] * 10_449 + [("gone", "cron")] * 2
    with closing(sqlite3.connect(console.log_file.with_name("console.db"), timeout=60)) as database, database:
        database.executemany(
            "INSERT INTO invocations (namespace, function_name, trigger_type, started_at, duration_ms, status_code) "
            "VALUES (?, ?, ?, ?, 5, 200)",
            [(owner.namespace, *row, now) for row in rows],
        )
    owner.post("/timetriggers", json={"name": "rare", "functionName": "jobs", "cron": "@yearly"}).raise_for_status()
    owner.post("/kwtriggers", json={"name": "rare", "functionName": "jobs", "resourceType": "job"}).raise_for_status()
    ada = visit()
    ada.sign_in(owner.sub, "/console/usage")
    table = ada.region("By function")
    expect(table.get_by_role("row", name="jobs")).to_contain_text("10,449")
    expect(table.get_by_role("row", name="gone")).to_contain_text("Deleted")
    expect(table.get_by_role("link")).to_have_text(["jobs"])
    ada.region("Calls").get_by_text("Show the numbers").press("Enter")
    expect(ada.region("Calls").get_by_role("cell", name="10,451")).to_be_visible()
    expect(ada.region("Calls")).to_contain_text("HTTP10,449Schedule2")
    ada.sees("A schedule and a watch both call jobs with POST")
    expect(ada.region("Quota").get_by_role("progressbar", name="Storage")).to_be_visible()
    ada.inspect()
    keep_picture(ada, "usage")


def test_a_viewer_sees_triggers_and_is_offered_no_change(visit, console):
    team = unique("team")
    with console.user() as editor:
        editor.headers.update({"X-Test-Groups": f"{team}-editors", "X-Workspace": team})
        editor.post("/functions", json={"name": "jobs", **CODE}).raise_for_status()
        made = editor.post("/timetriggers", json={"name": "rare", "functionName": "jobs", "cron": "@yearly"})
    vera = visit(extra_http_headers={"X-Test-Groups": f"{team}-viewers"})
    vera.sign_in(unique("vera"), f"{TRIGGERS}?workspace={made.json()['namespace']}")
    changes = vera.page.get_by_role("button", name=re.compile("^(Add|Edit|Delete|Pause|New) "))

    def is_offered_nothing():
        vera.sees("on day 1 of the month")
        vera.sees("you cannot change triggers")
        vera.settle()
        expect(changes).to_have_count(0)

    is_offered_nothing()
    vera.follow("Schedules")
    expect(vera.page.get_by_role("table", name="Schedules")).to_be_visible()
    is_offered_nothing()
