"""Reading what manifests declare, and refusing to fetch from anywhere but a registry."""

import pytest

from evaluations.recipes.project import Project
from evaluations.task_types.repository.installs.declared import Requirement, declared_in
from evaluations.task_types.repository.installs.installers import INSTALLERS


def declared(path, text, install=""):
    return declared_in(Project({path}, lambda path: text.encode()), [path], install)


@pytest.mark.parametrize(
    ("path", "text", "name", "version"),
    [
        ("pyproject.toml", '[project]\ndependencies = ["Big_Tax >=2"]', "big-tax", ">=2"),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = "3"\ntax = "^0.4.1"', "tax", ">=0.4.1,<0.5"),
        ("setup.cfg", "[options]\ninstall_requires =\n  tax[eu]", "tax", "[eu]"),
        ("setup.py", "NEEDS = ['tax<3']\nsetup(install_requires=NEEDS)", "tax", "<3"),
        ("requirements.txt", "\ufeff# Pins\r\n-e .\r\ntax==1 # why\r\n", "tax", "==1"),
        ("package.json", '{"dependencies": {"@a/tax": "^1", "b": "workspace:*"}}', "@a/tax", "^1"),
        (
            "go.mod",
            "module m\nrequire (\n\texample.com/tax v1.2.0 // indirect\n)",
            "example.com/tax",
            "v1.2.0",
        ),
        ("Cargo.toml", '[dependencies]\ntax = { version = "1", features = ["eu"] }', "tax", "1 +eu"),
        ("pom.xml", "<dependency><groupId>a</groupId><artifactId>tax</artifactId></dependency>", "a:tax", ""),
        ("build.gradle", "implementation 'a:tax:1.0'", "a:tax", "1.0"),
        ("CMakeLists.txt", "find_package(Tax REQUIRED)", "Tax", ""),
    ],
)
def test_each_manifest_gives_its_requirements(path, text, name, version):
    [found] = declared(path, text).requirements
    assert (found.name, found.version) == (name, version)
    assert found.kind not in INSTALLERS or INSTALLERS[found.kind].takes(found)


@pytest.mark.parametrize("path", ["pyproject.toml", "setup.cfg", "setup.py", "package.json", "Cargo.toml"])
@pytest.mark.parametrize(
    "text", ["", "[[{(\0", "[project]\ndependencies = 3\noptional-dependencies.test = 4"]
)
def test_a_broken_manifest_declares_nothing(path, text):
    assert not declared(path, text).requirements


def test_only_extras_that_the_recipe_or_the_tests_use_count():
    text = '[project.optional-dependencies]\ndocs = ["a"]\nfast = ["b"]\ntest = ["c"]'
    found = declared("pyproject.toml", text, "pip install -e '.[fast]'").requirements
    assert {(each.name, each.for_tests) for each in found} == {("b", False), ("c", True)}
    assert not declared("tests/fixtures/pyproject.toml", text).requirements


@pytest.mark.parametrize(
    ("kind", "name", "version"),
    [
        ("pip", "tax", "@ https://example.com/tax.zip"),
        ("pip", "git", "+https://example.com/tax"),
        ("npm", "tax", "someone/tax"),
        ("npm", "../tax", "1"),
        ("npm", "tax", "https://example.com/tax.tgz"),
        ("cargo", "tax", "@"),
    ],
)
def test_an_address_or_a_path_is_never_fetched(kind, name, version):
    assert not INSTALLERS[kind].takes(Requirement(kind, name, version))
