"""Compare how quickly the list page answers the keyboard with 1,000 functions and with 50, which fill one page.

    .venv/bin/python benchmarks/ui_list.py

It measures the browser's work alone: the list of functions is one real entry, copied. A keystroke's time is the
main thread's busy time, as Chromium counts it, from the key to the frame after the one that shows its result.
"""

import statistics

import click
from console_support import cluster_option, crds_option, local_cluster, spread
from playwright.sync_api import Page

from tests.console.harness import running_console
from tests.ui.chromium import chromium

# Every row matches these, so each keystroke filters the whole list and leaves a full page to draw.
KEYS = [*"function", *["Backspace"] * 8]
TWO_FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def keystroke_milliseconds(page: Page) -> list[float]:
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy() -> float:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return 1000 * next(float(metric["value"]) for metric in metrics if metric["name"] == "TaskDuration")

    page.get_by_label("Search functions").focus()
    times = []
    for key in KEYS:
        before = busy()
        page.keyboard.press(key)
        page.evaluate(TWO_FRAMES)
        times.append(busy() - before)
    return times


@click.command(help=__doc__)
@click.option("--functions", default=1000, show_default=True)
@click.option("--rounds", default=5, show_default=True)
@cluster_option
@crds_option
def main(functions: int, rounds: int, running: str | None, crds: str | None) -> None:
    with (
        local_cluster(running, crds) as (cluster, folder),
        running_console(cluster, folder) as console,
        console.user() as user,
        chromium() as browser,
    ):
        user.post("/functions", json={"name": "one", "language": "python", "code": "def main():\n    return 1\n"})
        [real] = user.get("/functions").json()
        user.delete("/functions/one")

        listed: list[object] = []
        page = browser.new_page(base_url=console.url, viewport={"width": 1360, "height": 860})
        page.route("**/api/functions", lambda route: route.fulfill(json=listed))
        page.goto("/console/workspace")
        page.get_by_label("Name", exact=True).fill(user.sub)
        page.keyboard.press("Enter")
        page.get_by_role("heading", name="Workspace").wait_for()

        times: dict[int, list[float]] = {50: [], functions: []}
        for _ in range(rounds):
            for count, measured in times.items():
                listed[:] = [real | {"name": f"function-{number}"} for number in range(count)]
                page.goto("/console/")
                measured += keystroke_milliseconds(page)
        scripts = page.evaluate("performance.getEntriesByType('resource').map((entry) => entry.toJSON())")

    for count, measured in times.items():
        click.echo(f"{count:>6,} functions: {spread(measured, 1)} ms a keystroke")
    click.echo(f"Ratio: {statistics.median(times[functions]) / statistics.median(times[50]):.2f}")
    gzipped = sum(entry["encodedBodySize"] for entry in scripts if entry["name"].endswith(".js"))
    click.echo(f"JavaScript loaded by the list page: {gzipped / 1000:.1f} KB gzipped")


if __name__ == "__main__":
    main()
