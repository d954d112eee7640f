"""pyproject.toml names each package that the source imports, and constraints.txt pins it."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import ROOT


def declared():
    """What users install: the dependencies, and the extras other than the one for development."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lines = list(project["dependencies"])
    for extra, more in project["optional-dependencies"].items():
        if extra != "dev":
            lines += more
    return {canonicalize_name(found.name): found for found in map(Requirement, lines)}


def imported():
    """The outside modules in import statements, and in calls of `import_extra`."""
    names = set()
    for file in (ROOT / "eigenindex").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            match node:
                case ast.Import():
                    names.update(alias.name for alias in node.names)
                case ast.ImportFrom(level=0):
                    names.add(node.module)
                case ast.Call(func=ast.Name("import_extra"), args=[ast.Constant(name), _]):
                    names.add(name)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {"eigenindex"}


def test_every_imported_package_is_declared():
    providers = packages_distributions()
    requirements = declared()
    modules = imported()
    assert {"numpy", "deltalake"} <= modules
    # An extra may not be installed. Its packages are named like their modules.
    undeclared = [
        module
        for module in sorted(modules)
        if not requirements.keys() & map(canonicalize_name, providers.get(module, [module]))
    ]
    assert not undeclared


def test_every_declared_package_is_pinned_within_its_bounds():
    lines = (ROOT / "constraints.txt").read_text(encoding="utf-8").split()
    pins = dict(line.split("==") for line in lines)
    for name, requirement in declared().items():
        assert pins[name] in requirement.specifier, name
