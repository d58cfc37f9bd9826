"""Releases through the real Pulumi CLI: what fails, how it is shown, and what a killed run leaves."""

from tests.provider.helpers import everything_in, handler, kill_with_children
from tests.support import eventually, http_get

SHOP = """
app = fission.App("shop", language="python", source_dir="src", route="/NAMESPACE", env_vars={"KEY": "a-secret-key"},
    checks=[{"contains": "sold"}, fission.CheckArgs(path="/NAMESPACE?x=1", status=200)])
pulumi.export("revision", app.revision)
"""
SIX = """
for number in range(6):
    fission.App(f"app{number}", language="python", source_dir="src", route=f"/NAMESPACE/{number}", smoke_test="/",
        env_vars={"WORD": "VERSION", "NUMBER": str(number)}, keep_revisions=1)
"""
# The smoke test holds three Apps before their switch, and three after it.
HOLDS = """import os, time, flask
def main():
    is_trial = "trial" in flask.request.headers["X-Fission-Function-Name"]
    if is_trial == (int(os.environ["NUMBER"]) < 3):
        open("FOLDER/" + os.environ["NUMBER"], "w").close()
        time.sleep(50)
    return "two " + os.environ["WORD"]
"""


def get(cluster, path):
    return http_get(cluster.router_url + path)


def test_a_release_fails_at_its_preview_or_its_load_and_then_answers_as_soon_as_up_returns(stack, cluster, namespace):
    stack.write(SHOP.replace("NAMESPACE", namespace), {"src/main.py": handler("sold one")}).up()

    run = stack.write(files={"src/main.py": "import util\n" + handler("x"), "src/util.py": "\nif True print(1)\n"})
    assert "util.py' has a syntax error at line 2" in run.preview(check=False).error_of("shop")

    stack.write(files={"src/util.py": "import os\nraise ValueError(os.environ['KEY'])\n"})
    error = stack.up(check=False).error_of("shop")
    assert 'File "util.py", line 2' in error
    assert "ValueError: [secret]\nRevision 1 is still serving." in error

    assert stack.write(files={"src/main.py": handler("sold two")}).up().changes == {"shop": "update"}
    reply = get(cluster, f"/{namespace}")
    assert (reply.text, reply.headers["X-App-Revision"]) == ("sold two", stack.outputs()["revision"])
    assert stack.preview().changes == {}


def test_after_kill_9_the_old_program_is_served_again_and_nothing_stays(stack, cluster, namespace, tmp_path):
    held = tmp_path / "held"
    held.mkdir()
    one = "import os\ndef main():\n    return 'one ' + os.environ['WORD']\n"

    def declare(version, code):
        return stack.write(SIX.replace("NAMESPACE", namespace).replace("VERSION", version), {"src/main.py": code})

    def kinds():
        return sorted(name.partition("/")[0] for name in everything_in(cluster, namespace))

    declare("one", one).up()
    before = kinds()
    with declare("two", HOLDS.replace("FOLDER", str(held))).start("up", "--yes", "--skip-preview") as killed:
        try:
            eventually(lambda: len(list(held.iterdir())) == 6, timeout=120)
        finally:
            kill_with_children(killed)
    stack.pulumi("cancel", "--yes")

    # Where that run was not, Pulumi asks for a refresh, and a refresh finds all six.
    declare("one", one).env["PULUMI_HOME"] = str(tmp_path / "another-machine")
    assert "pulumi refresh" in stack.up().text
    assert len(stack.preview("--refresh").changes) == 6

    stack.env["PULUMI_HOME"] = str(stack.home)
    assert len(stack.up().changes) == 6
    assert [get(cluster, f"/{namespace}/{number}").text for number in range(6)] == ["one one"] * 6
    assert kinds() == before
    assert stack.preview().changes == {}
