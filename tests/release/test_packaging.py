"""What the package declares. `make wheel` tries the built wheel itself."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest

import homolog
from homolog.compute import choose_device
from homolog.extras import require

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def names(requirements):
    return {re.match(r"[\w-]+", each)[0].lower().replace("_", "-") for each in requirements}


@pytest.fixture(scope="module")
def nodes():
    return [node for path in ROOT.glob("src/**/*.py") for node in ast.walk(ast.parse(path.read_bytes()))]


def test_the_dependencies_are_exactly_what_is_imported(nodes):
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    foreign = (
        {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {"homolog", "torch"}
    )
    owners = metadata.packages_distributions()
    assert names(owners[module][0] for module in foreign) == names(PROJECT["dependencies"])


WITHOUT_TORCH = """
import pkgutil, sys
from importlib import import_module

sys.modules["torch"] = None
import homolog
from homolog import *

for module in pkgutil.walk_packages(homolog.__path__, "homolog."):
    try:
        module.name.endswith("__main__") or import_module(module.name)
    except HomologError as error:
        print(module.name, error)
"""


def test_without_torch_a_module_imports_or_names_its_extra():
    done = subprocess.run([sys.executable, "-c", WITHOUT_TORCH], capture_output=True, text=True, check=True)
    errors = dict(line.split(" ", 1) for line in done.stdout.splitlines())
    assert '".[torch]"' in errors["homolog.maps.network"]
    assert '".[lpips]"' in errors["homolog.metrics.perceptual"]
    assert not [name for name in errors if re.match(r"homolog\.(cli|batch|io|matching|report)", name)]


def test_the_device_is_the_cpu_unless_a_gpu_is_named(monkeypatch):
    cuda = SimpleNamespace(is_available=lambda: True, device_count=lambda: 2)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))
    assert [choose_device(name) for name in (None, "cuda", "cuda:1")] == ["cpu", "cuda", "cuda:1"]
    with pytest.raises(homolog.HomologError, match="not available"):
        choose_device("cuda:2")
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(homolog.HomologError, match=r"'cuda' needs torch.*\.\[torch]"):
        choose_device("cuda")


def test_each_optional_package_is_in_the_extra_that_its_error_names(nodes):
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    needs = [(call.args[0], given.value) for call in calls for given in call.keywords if given.arg == "extra"]
    needs = [(package.value, extra.value) for package, extra in needs if isinstance(extra, ast.Constant)]
    assert ("anny", "body") in needs
    for package, extra in needs:
        assert names([package]) <= names(PROJECT["optional-dependencies"][extra])


def test_a_missing_extra_names_its_packages_and_never_homolog_on_an_index():
    with pytest.raises(homolog.HomologError) as raised:
        require("not_installed", extra="cluster", purpose="this")
    (requirement,) = PROJECT["optional-dependencies"]["cluster"]
    assert str(raised.value) == (
        f'this needs not_installed; run pip install "{requirement}", '
        'or pip install ".[cluster]" in a clone of Homolog.'
    )


def test_a_missing_extra_is_explained_when_homolog_runs_from_a_bare_folder(monkeypatch):
    def not_installed(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "requires", not_installed)
    with pytest.raises(homolog.HomologError, match=r'run pip install "\.\[body]" in a clone'):
        require("not_installed", extra="body", purpose="this")


def test_the_version_is_the_same_everywhere():
    assert homolog.__version__ == PROJECT["version"]
    assert f"\nversion: {homolog.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {homolog.__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")


def test_type_checkers_see_each_lazy_name_where_it_is():
    tree = ast.parse(Path(homolog.__file__).read_bytes())
    (for_checkers,) = (node.body for node in tree.body if isinstance(node, ast.If))
    stated = {node.names[0].name: node.module for node in for_checkers}
    assert stated == {name: getattr(getattr(homolog, name), "__module__", "homolog") for name in dir(homolog)}
