"""The released names of exported methods and arguments keep working after a rename."""

from pulumi_fission.core.kinds import App, TimeTrigger
from pulumi_fission.core.packaging import LANGUAGES, Tree, with_included


def test_renamed_attributes_give_what_the_new_ones_do():
    app = App.load({"name": "a", "language": "python", "code": "", "route": "/a", "timeout": 7})
    assert app.chosen("timeout", "min_scale") == ["timeout"]
    assert app.in_effect("timeout") == 7
    assert (app.refine, app.outgrows) == (app.read_unmarked_fields, app.needs_newer_adapter)
    assert app.needs_specialize_shut is False
    assert [LANGUAGES[name].follows_paths for name in ("python", "perl")] == [True, False]


def test_renamed_arguments_are_accepted(tmp_path):
    trigger = TimeTrigger.load({"name": "a", "namespace": "b", "function": "a", "cron": "@hourly"})
    assert trigger.manifest(mark="mine") == trigger.manifest("mine")
    for name in ("main.py", "large.bin"):
        (tmp_path / name).touch()
    tree = Tree.from_folder(tmp_path, skipped="large.bin")
    assert list(with_included(tree, {"copy": tmp_path}, skipped="large.bin").paths) == ["copy/main.py", "main.py"]
