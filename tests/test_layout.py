"""What holds for all of the source: no import circle, and a docstring on every public class."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[1]
FOLDERS = ["perception", "scheduler", "taktsight", "taktsight_common", "proto/taktsight_api"]


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph(*(Path(folder).name for folder in FOLDERS), cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert "scheduler.server" in imports
    TopologicalSorter(imports).prepare()  # Its CycleError lists the circle.


def test_every_public_class_has_a_docstring():
    paths = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")]
    undocumented = [
        f"{path.relative_to(ROOT)}: {node.name}"
        for path in paths
        if "_pb2" not in path.name
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.ClassDef)
        and not node.name.startswith("_")
        and not ast.get_docstring(node)
    ]
    assert paths
    assert not undocumented, "\n".join(undocumented)
