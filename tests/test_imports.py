"""No module imports one that leads back to it. import-linter misses a circle through a package's `__init__`."""

from graphlib import TopologicalSorter

import grimp


def test_the_modules_can_be_put_in_an_order():
    graph = grimp.build_graph("pulumi_fission", "console_api", "fission_local", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules
