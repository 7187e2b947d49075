"""No subpackage reads the private attributes of another, which import-linter cannot check."""

import ast
from collections import defaultdict
from pathlib import Path

import fastnb

ROOT = Path(fastnb.__file__).parent
OF_STANDARD_LIBRARY = {"_replace", "_asdict", "_fields", "_make", "_exit"}  # of named tuples, and of os
OF_SCIKIT_LEARN = {"_get_param_names", "_parameter_constraints", "_validate_vocabulary"}


def test_no_package_reads_the_private_attributes_of_another():
    defined, read = defaultdict(set), defaultdict(set)
    for path in ROOT.rglob("*.py"):
        package = path.relative_to(ROOT).parts[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.FunctionDef):
                defined[package].add(node.name)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                defined[package].add(node.id)
            elif isinstance(node, ast.Attribute) and node.attr[0] == "_" and not node.attr.endswith("__"):
                is_own = isinstance(node.value, ast.Name) and node.value.id in ("self", "cls")
                (defined if is_own else read)[package].add(node.attr)
    assert read
    allowed = OF_STANDARD_LIBRARY | OF_SCIKIT_LEARN
    foreign = {package: names - defined[package] - allowed for package, names in read.items()}
    assert {package: names for package, names in foreign.items() if names} == {}
