"""A patch is graded with what it declares. Packages come from an index in a folder, made here."""

import zipfile

import pytest

from evaluations.services.storage import logs
from evaluations.services.tasks.importing import import_records
from evaluations.trees.files import File
from tests.support.shop import BASE, FIX, RIGHT, diff, hand_in, prices_with
from workers.context import WorkerContext

pytestmark = [pytest.mark.usefixtures("db", "local_sandbox"), pytest.mark.any_database]

# A build backend for editable installs, so that the tests need no registry.
BACKEND = """
import os, tomllib, zipfile

def build_editable(folder, config_settings=None, metadata_directory=None):
    scripts = tomllib.load(open("pyproject.toml", "rb"))["project"].get("scripts", {})
    with zipfile.ZipFile(f"{folder}/shop-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("shop.pth", os.getcwd())
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\\nName: shop\\nVersion: 1\\n",
            "WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
            "RECORD": "",
            "entry_points.txt": "[console_scripts]\\n" + "".join(f"{k} = {v}\\n" for k, v in scripts.items()),
        }.items():
            wheel.writestr(f"shop-1.dist-info/{name}", text)
    return "shop-1-py3-none-any.whl"
"""
PROJECT = """\
[build-system]
requires = ["backend"]
build-backend = "backend"
[project]
name = "shop"
version = "1"
"""


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    for name in ("rates", "sums", "backend", "wheel", "editables", "pip", "shop"):
        (folder / name).mkdir()
        file = f"{name}-2-py3-none-any.whl"
        (folder / name / "index.html").write_text(f'<a href="{file}">{file}</a>')
        with zipfile.ZipFile(folder / name / file, "w") as wheel:
            wheel.writestr(f"{name}.py", BACKEND if name == "backend" else "")
            wheel.writestr(
                f"{name}-2.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 2\n"
            )
            wheel.writestr(f"{name}-2.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{name}-2.dist-info/RECORD", "")
    return folder


def load(shop, index, files, install, more="", **changes):
    config = shop.config.replace("install = []", f"install = [{install!r}]")
    config += f'env = {{ PIP_INDEX_URL = "{index.as_uri()}", PIP_DISABLE_PIP_VERSION_CHECK = "1" }}\n{more}'
    base = {path: File(text.encode()) for path, text in (BASE | files).items()}
    return import_records(
        "shop", [shop.record(commit="", files={"base": base}, **changes)], config_text=config
    )[0]


def using(package):
    return prices_with(f"    import {package}\n{FIX}")


def declaring(package):
    return diff("requirements.txt", f"# Needs\n{package}\n", "# Needs\n")


def with_rates(shop, index, more=""):
    install = "python -m pip install -r requirements.txt"
    gold = using("rates") + declaring("rates")
    return load(shop, index, {"requirements.txt": "# Needs\n"}, install, more, gold_patch=gold)


@pytest.mark.slow
def test_a_patch_gets_its_own_dependencies_and_nobody_else_does(shop, index):
    task = with_rates(shop, index)
    own = hand_in(task, using("sums") + declaring("sums"))
    assert (own.verdict, own.flags) == ("resolved", [])
    assert b"sums-2" in logs.read_log(own.run.steps.get(name="Fetch the patch's dependencies"))
    assert hand_in(task, using("sums"), "B").verdict == "unresolved"
    borrowing = hand_in(task, using("rates"), "C")
    assert (borrowing.verdict, borrowing.needs_review) == ("resolved", True)
    assert "gold's manifests" in borrowing.flags[0]
    assert hand_in(task, RIGHT + declaring("nothing"), "D").flags == [
        "What the patch declares failed to install: nothing."
    ]


def test_the_check_without_golds_manifests_keeps_the_sandboxs_other_settings(shop, monkeypatch):
    asked, snapshot = [], WorkerContext.snapshot
    monkeypatch.setattr(
        WorkerContext, "snapshot", lambda self, spec: asked.append(spec) or snapshot(self, spec)
    )
    base = {path: File(text.encode()) for path, text in (BASE | {"requirements.txt": "# Needs\n"}).items()}
    record = shop.record(commit="", files={"base": base}, gold_patch=RIGHT + declaring("rates"))
    config = shop.config.replace("[]", '["true -r requirements.txt"]').replace(
        '"python3', '": su nobody; python3'
    )
    (task,) = import_records("shop", [record], config_text=config)
    assert hand_in(task, RIGHT).flags == []
    assert {spec.tree for spec in asked} == {task.version.base_tree, task.version.content.trees["snapshot"]}
    assert task.version.base_tree != task.version.content.trees["snapshot"]
    assert all(spec.switch_users for spec in asked)


def test_a_recipe_can_forbid_it(shop, index):
    submission = hand_in(
        with_rates(shop, index, "patch_installs = false\n"), using("sums") + declaring("sums")
    )
    assert (submission.verdict, submission.needs_review) == ("unresolved", True)
    assert not submission.run.steps.filter(name__contains="Fetch").exists()


def test_a_registry_that_is_away_is_not_the_patchs_fault(shop, tmp_path):
    task = load(shop, tmp_path, {"requirements.txt": "# Needs\n"}, "true")
    run = hand_in(task, using("sums") + declaring("sums")).run
    assert (run.status, run.verdict) == ("queued", "")
    assert "registry does not answer" in run.reason


@pytest.mark.slow
def test_a_patch_has_its_own_entry_points_and_not_golds(shop, index):
    def program(module):
        return diff(f"shop/{module}.py", "def main():\n    print('open')\n")

    def registered(module):
        return diff("pyproject.toml", f'{PROJECT}[project.scripts]\ntill = "shop.{module}:main"\n', PROJECT)

    test = (
        BASE["tests/test_prices.py"]
        + "        import os\n        assert os.system('till > /dev/null') == 0\n"
    )
    changes = {
        "gold_patch": program("cli") + registered("cli"),
        "test_patch": diff("tests/test_prices.py", test),
    }
    task = load(shop, index, {"pyproject.toml": PROJECT}, "python -m pip install -e .", **changes)
    assert hand_in(task, program("front") + registered("front")).verdict == "resolved"
    # A later release of the project itself is no dependency.
    release = diff("pyproject.toml", f'{PROJECT}dependencies = ["shop>1"]\n', PROJECT)
    unregistered = hand_in(task, program("cli") + release, "B")
    assert unregistered.verdict == "unresolved"
    assert "What the patch declares failed to install: shop." in unregistered.flags
