"""A run tests the patch, never what its snapshot or another task left behind."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from evaluations.errors import RecipeError
from evaluations.recipes.recipe import Suite

# A build backend of the project's own, so that pip needs no index.
BACKEND = """
import os, pathlib, zipfile

def wheel(folder, files):
    info = "shop-1.dist-info/"
    files[info + "METADATA"] = "Metadata-Version: 2.1\\nName: shop\\nVersion: 1\\n"
    files[info + "WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files[info + "entry_points.txt"] = "[console_scripts]\\nshop = shop:main\\n"
    files[info + "RECORD"] = "".join(name + ",,\\n" for name in [*files, info + "RECORD"])
    with zipfile.ZipFile(folder + "/shop-1-py3-none-any.whl", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return "shop-1-py3-none-any.whl"

def build_editable(folder, *rest, **options):
    return wheel(folder, {"shop.pth": os.path.abspath("src")})

def build_wheel(folder, *rest, **options):
    files = {str(path)[4:]: path.read_text() for path in pathlib.Path("src").rglob("*.py")}
    return wheel(folder, files | {"shop/version.py": "NUMBER = 1"})
"""
SHOP = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "backend.py": BACKEND,
    "src/shop/__init__.py": "def main():\n    from shop import price\n    print(price.PRICE)\n",
    "src/shop/price.py": "PRICE = 1\n",
    "src/shop/old.py": "",
}
PIP = "pip install --no-index --no-build-isolation"


def test_an_editable_install_is_shared_and_each_run_imports_its_own_files(rig):
    first = rig.spec(SHOP, install=[f"{PIP} -e ."])
    second = replace(first, tree=rig.tree(SHOP | {"src/shop/price.py": "PRICE = 2\n"}))
    patched = rig.start(first, SHOP | {"src/shop/price.py": "PRICE = 3\n"})
    sandboxes = [rig.start(first), rig.start(second), patched]
    assert [rig.says(sandbox, "shop", cwd="/") for sandbox in sandboxes] == ["1", "2", "3"]
    assert len(rig.steps.named("Install")) == 1


def test_a_plain_install_does_not_hide_the_patch(rig):
    patched = SHOP | {"src/shop/price.py": "from shop.new import PRICE\n", "src/shop/new.py": "PRICE = 4\n"}
    del patched["src/shop/old.py"]
    sandbox = rig.start(rig.spec(SHOP, install=[f"{PIP} ."]), patched)
    assert rig.says(sandbox, "shop && python -c 'import shop.version'", cwd="/") == "4"
    assert rig.run(sandbox, "python -c 'import shop.old'")[0].code == 1


def test_an_install_is_made_again_for_a_tree_in_which_what_it_read_differs(rig):
    files = {"core/a.c": "one", "app.py": "", "README.md": "a"}
    spec = rig.spec(files, install=["cat core/*.c > ~/compiled; cat README.md"])

    def compiled(changes):
        sandbox = rig.start(replace(spec, tree=rig.tree(files | changes)))
        return rig.says(sandbox, "cat ~/compiled"), len(rig.steps.named("Install"))

    assert compiled({}) == ("one", 1)
    assert compiled({"app.py": "x = 1", "README.md": "b"}) == ("one", 1)
    assert compiled({"core/a.c": "two"}) == ("two", 2)
    assert compiled({"core/b.c": "+new"}) == ("one+new", 3)
    assert compiled({"requirements.txt": ""}) == ("one", 4)


@pytest.mark.parametrize(
    "copy",
    [
        "cp -r core ~/copy && tr a-z A-Z < ~/copy/a.c > ~/compiled && rm -r ~/copy",
        "/bin/cp -p core/a.c ~/compiled",
    ],
)
def test_an_install_that_copied_a_file_is_not_shared_with_a_tree_that_changes_it(rig, copy):
    spec = rig.spec({"core/a.c": "ONE"}, install=[copy])
    rig.snapshot(spec)
    assert rig.says(rig.start(replace(spec, tree=rig.tree({"core/a.c": "TWO"}))), "cat ~/compiled") == "TWO"


def test_a_shared_install_shows_nothing_of_the_other_tree(rig):
    later = rig.spec({"fix.py": "ANSWER = 42\n", "only-later/x.py": "ANSWER\n"}, install=["git tag v1"])
    rig.snapshot(later)
    sandbox = rig.start(replace(later, tree=rig.tree({"fix.py": "", ".gitignore": "*.log", "a.log": ""})))
    assert len(rig.steps.named("Install")) == 1
    assert (
        rig.says(sandbox, "git status --porcelain; git rev-list --all --count; git describe --tags")
        == "1\nv1"
    )
    assert rig.says(sandbox, "git ls-files").split() == [".gitignore", "a.log", "fix.py"]
    everything = f"git cat-file --batch-all-objects --batch; find . {sandbox.state} -type f -exec cat {{}} +"
    seen = rig.says(sandbox, f"{everything}; find .")
    assert "ANSWER" not in seen and "only-later" not in seen


def test_a_live_snapshot_shares_nothing(rig):
    spec = rig.spec({"a.py": "1"}, {"live": True}, install=["true"])
    rig.snapshot(spec)
    rig.snapshot(replace(spec, tree=rig.tree({"a.py": "2"})))
    assert len(rig.steps.named("Install")) == 2


def test_a_run_rebuilds_what_changed_and_keeps_nothing_built_from_a_deleted_file(rig):
    build = 'for s in *.c; do if [ ! -e $s.o ] || [ $s -nt $s.o ]; then cp $s $s.o; echo "$s"; fi; done'
    files = {"a.c": "a", "b.c": "b"}
    spec = rig.spec(files, suites=[Suite("", "true", build=[build])])
    assert rig.says(rig.start(spec), build) == ""
    assert rig.says(rig.start(spec, files | {"b.c": "B"}), build) == "b.c"
    assert rig.says(rig.start(spec, {"a.c": "a"}), f"{build}; ls *.o").split() == ["a.c", "a.c.o"]


def test_a_start_tree_that_does_not_build_still_has_a_snapshot(rig):
    rig.snapshot(rig.spec({"a.c": "a"}, suites=[Suite("", "true", build=["exit 2", "echo never"])]))
    assert [step.exit_code for step in rig.steps.named("First build")] == [2]


def test_a_failing_install_names_its_command_and_last_words(rig):
    with pytest.raises(RecipeError, match=r"`echo no such package; exit 7` failed with exit code 7.*package"):
        rig.snapshot(rig.spec({"a": ""}, install=["echo no such package; exit 7"]))


def test_a_snapshot_that_many_need_is_built_once(rig):
    spec = rig.spec({"a": ""}, install=["echo once"])
    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(rig.snapshot, [spec] * 4))) == 1
    assert len(rig.steps.named("Install")) == 1


def test_secrets_reach_the_install_and_stay_in_neither_log_nor_snapshot(rig, monkeypatch):
    monkeypatch.setenv("NPM_TOKEN", "tok-0123456789")
    monkeypatch.setenv("INDEX_URL", "https://me:pass-0123456789@index.invalid/")
    monkeypatch.setenv("GOLDRUN_INSTALL_ENV", "INDEX_URL, NOT_SET")
    script = (
        'echo "auth=$NPM_TOKEN $INDEX_URL" | tee ~/.npmrc; printf %.6s $NPM_TOKEN; sleep 0.1; echo 23456789'
    )
    sandbox = rig.start(rig.spec({"a": ""}, install=[script], secrets=["NPM_TOKEN"]))
    assert rig.steps.named("Install")[0].output == b"auth=*** https://me:***@index.invalid/\n***\n"
    left = rig.says(sandbox, "cat ~/.npmrc; env")
    assert "auth=**" in left and "0123456789" not in left
    if sandbox.isolated:
        api = rig.backend.client.api
        images = [
            [api.inspect_image(each.reference), api.history(each.reference)] for each in rig.backend.layers()
        ]
        assert "-0123456789" not in str(images)


def test_a_missing_secret_is_named(rig):
    with pytest.raises(RecipeError, match="NO_SUCH_TOKEN set in the worker's environment"):
        rig.snapshot(rig.spec({"a": ""}, install=["true"], secrets=["NO_SUCH_TOKEN"]))
