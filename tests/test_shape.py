"""What import-linter's layers leave open about the shape of the source."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import stoker

SOURCE = Path(stoker.__file__).parent
TESTS = Path(__file__).parent


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("stoker", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_no_two_classes_share_a_name():
    trees = (ast.parse(file.read_bytes()) for file in SOURCE.rglob("*.py"))
    names = Counter(node.name.lstrip("_") for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_each_folder_of_tests_is_a_package_of_the_source():
    folders = {file.parent.relative_to(TESTS) for file in TESTS.rglob("test_*.py")} - {Path("released")}
    assert [folder for folder in folders if not (SOURCE / folder / "__init__.py").exists()] == []
