from graphlib import TopologicalSorter

import grimp


def test_no_module_leads_back_to_itself():
    """import-linter compares siblings only, so it misses a circle through a package's `__init__`."""
    graph = grimp.build_graph("evaluations", "workers", "webapp", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 300
