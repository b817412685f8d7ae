"""import-linter holds the layers. This holds what lies inside each."""

from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("stoker", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # its error names the circle
    assert order.index("stoker.errors") < order.index("stoker.cli.main")
