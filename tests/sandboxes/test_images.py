"""Images as others really make and serve them: with volumes, prepared, needing BuildKit, or out of reach."""

import json
import shutil
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest

from evaluations.errors import ImageError, NetworkError, PlatformError
from evaluations.limits import MB
from evaluations.recipes.eval_script import recipe_from_row
from evaluations.recipes.prepared import is_prepared, platform_of, switches_user
from evaluations.recipes.recipe import Recipe, Suite
from evaluations.services.storage.mirrors import open_mirror
from evaluations.services.tasks.importing import import_records
from tests.support.needs import missing
from tests.support.stand_in_registry import refusing_registry
from workers.sandboxes.docker import buildkit
from workers.sandboxes.docker.images import _with_install_settings
from workers.sandboxes.snapshots import budget

FILES = {"a.txt": "a"}
COMMIT = "git -c user.name=a -c user.email=a@b commit -q"


@pytest.mark.docker
def test_what_an_install_puts_in_an_images_volume_is_there_for_the_tests(docker_rig):
    rig = docker_rig
    dockerfile = (
        f"FROM {rig.image}\nENV RIG={rig.salt['RIG']} OPTS=\"-a 'b c' \\$d\"\n"
        "RUN mkdir /cache && echo given > /cache/old && ln -s /cache /root/.gradle\nVOLUME /cache\n"
    )
    sandbox = rig.start(rig.spec(FILES, dockerfile=dockerfile, install=["echo fetched > ~/.gradle/new"]))
    assert rig.says(sandbox, 'cat /cache/old /cache/new; echo "$OPTS"') == "given\nfetched\n-a 'b c' $d"
    assert rig.backend.client.api.inspect_container(sandbox.container_id)["Mounts"] == []


@pytest.mark.docker
@pytest.mark.parametrize(
    ("status", "error"), [(429, NetworkError), (503, NetworkError), (404, ImageError), (401, ImageError)]
)
def test_a_busy_registry_is_not_the_recipes_fault(docker_rig, status, error):
    with refusing_registry(status) as image:
        with pytest.raises(error, match="docker login"):
            docker_rig.snapshot(docker_rig.spec(FILES, image=image))
        with pytest.raises(error):
            docker_rig.snapshot(docker_rig.spec(FILES, dockerfile=f"FROM {image}\n"))


def test_a_prepared_row_implies_its_platform_and_capabilities():
    script = "xvfb-run su chromeuser -c 'npm test'"
    keys = recipe_from_row({"image": "swebench/sweb.eval.x86_64.a_1776_b-1:latest", "eval_script": script})
    recipe = Recipe(image=keys["image"], folder=keys["folder"], suites=[Suite("", keys["test"])])
    assert (is_prepared(recipe), platform_of(recipe), switches_user(recipe)) == (True, "linux/amd64", True)
    plain = Recipe(image="python:3.12", suites=[Suite("", "pytest -k issue tests/su -x")])
    assert (is_prepared(plain), platform_of(plain), switches_user(plain)) == (False, "", False)


@pytest.mark.docker
def test_a_prepared_image_keeps_its_edits_submodules_and_times_and_can_switch_users(docker_rig):
    rig = docker_rig
    files = {"tox.ini": "plain\n", "setup.py": "old\n", "a.c": "a\n", "gone.txt": "x\n"}
    made = [
        "useradd chrome && git init -q",
        *(f"echo {text.strip()} > {path}" for path, text in files.items()),
        "git add .",
        *(f"git update-index --add --cacheinfo 160000,{'1' * 40},{name}" for name in ("vendor", "unfetched")),
        f"{COMMIT} -m Base && git rev-parse --short HEAD > /base && mkdir unfetched",
        f"mkdir vendor && echo lib > vendor/lib.c && echo edited > tox.ini && {COMMIT} -m SWE-bench tox.ini",
        "echo 'gitdir: ../.git/modules/vendor' > vendor/.git",
        f"touch -d 2001-01-01 a.c && touch -d 2002-01-01 a.o && chown -R chrome . && : {rig.salt['RIG']}",
    ]
    dockerfile = f"FROM {rig.image}\nWORKDIR /testbed\nRUN {' && '.join(made)}\n"
    commit = rig.says(rig.start(rig.spec({}, dockerfile=dockerfile, folder="")), "cat /base")
    files |= {"vendor/lib.c": "ours\n", "unfetched/b.c": "b\n"}
    prepared = {"prepared_tree": rig.tree(files), "prepared_commit": commit, "switch_users": True}
    del files["gone.txt"]
    spec = rig.spec(files | {"setup.py": "new\n"}, prepared, dockerfile=dockerfile, folder="/testbed")
    sandbox = rig.start(spec)
    assert rig.says(sandbox, "cat tox.ini setup.py vendor/lib.c unfetched/b.c") == "edited\nnew\nlib\nb"
    rig.says(sandbox, "[ a.o -nt a.c ] && [ ! -e gone.txt ]")
    assert rig.says(sandbox, "git -c safe.directory='*' --git-dir=.git log --all --format=%s") == "Start"
    assert rig.says(sandbox, "su chrome -c 'touch out && id -un'") == "chrome"
    # The same image at another commit is not trusted: what it holds could be the fix.
    other = rig.start(replace(spec, prepared_commit="2" * 40, switch_users=False))
    assert rig.says(other, "touch out; cat tox.ini") == "plain"


@pytest.mark.docker
def test_the_platform_is_named_when_an_image_is_inspected_and_started(docker_rig):
    rig, asked = docker_rig, {}
    architecture = rig.backend.client.api.inspect_image(rig.image)["Architecture"]

    def note(response, **options):
        url = urlsplit(response.url)
        if platform := parse_qs(url.query).get("platform"):
            asked[url.path.rpartition("/")[2]] = platform[0]

    rig.backend.client.api.hooks["response"].append(note)
    rig.start(rig.spec({}, folder="", platform=f"linux/{architecture}"))
    assert asked["create"] == f"linux/{architecture}"
    assert json.loads(asked["json"]) == {"os": "linux", "architecture": architecture}


HEREDOC = "FROM a\nRUN <<EOF\npsql <<SQL\nSELECT 1\nFROM users\nSQL\nEOF\nFROM b\n"


@pytest.mark.parametrize(
    ("dockerfile", "feature"),
    [
        (HEREDOC, "a here-document"),
        ("FROM a\r\nCOPY --chown=1 \\\r\n  --chmod=755 a b\r\n", "`--chmod`"),
        ("FROM a\nrun --mount=type=cache,target=/a true\n", "`--mount`"),
        ("FROM a\nARG TARGETARCH\n", "`TARGETARCH`"),
        ("FROM a\n# RUN <<EOF\nRUN echo $((1 <<n)) && rsync --chmod=755 a b\n", ""),
    ],
)
def test_what_needs_buildkit_is_named(dockerfile, feature):
    assert buildkit.feature_needed(dockerfile) == feature


def test_a_here_document_is_not_taken_for_a_stage():
    expected = HEREDOC.replace("FROM a", "FROM a\nARG X").replace("FROM b", "FROM b\nARG X")
    assert _with_install_settings(HEREDOC, False, ["X"]) == expected


@pytest.mark.docker
def test_buildx_builds_what_the_classic_builder_cannot_and_its_lack_is_named(docker_rig, monkeypatch):
    rig = docker_rig
    try:
        buildkit.find_buildx("")
    except ImageError:
        missing("docker buildx")
    dockerfile = f"FROM {rig.image}\nENV RIG={rig.salt['RIG']}\nCOPY --chmod=755 given /given\n"
    spec = rig.spec({}, {"context": rig.tree({"given": "echo ran"})}, dockerfile=dockerfile, folder="")
    assert rig.says(rig.start(spec), "/given") == "ran"
    with pytest.raises(ImageError, match=r"(?s)did not build.*lost"):
        rig.snapshot(rig.spec({}, dockerfile=f"FROM {rig.image}\nCOPY --chmod=755 lost /\n"))
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ImageError, match=r"uses `--chmod`, which needs BuildKit.*no `docker buildx`"):
        rig.snapshot(replace(spec, context=rig.tree({})))


@pytest.mark.docker
def test_the_disk_of_an_engine_in_a_virtual_machine_is_measured_from_inside(docker_rig, monkeypatch):
    rig, api = docker_rig, docker_rig.backend.client.api
    info = api.info()
    monkeypatch.setattr(api, "info", lambda: info | {"KernelVersion": "6-linuxkit", "DockerRootDir": "/vm"})
    monkeypatch.setenv("GOLDRUN_DEFAULT_IMAGE", rig.image)
    assert rig.backend.free_bytes() == pytest.approx(shutil.disk_usage(info["DockerRootDir"]).free, rel=0.2)
    monkeypatch.setenv("GOLDRUN_MIN_FREE_MB", str(2 * rig.backend.free_bytes() // MB))
    with pytest.raises(PlatformError, match="MB of disk is free"):
        budget.keep_reserve(rig.backend, may_evict=False)
    rig.backend.shutdown()
    assert api.containers(all=True, filters={"label": f"goldrun.home={rig.backend.owner.home}"}) == []


def test_only_a_prepared_images_task_names_its_base_commit(db, shop):
    keys = recipe_from_row({"image": "a:1", "eval_script": "su chrome -c 'npm test'"})
    config = f'[repos.shop]\nurl = "{shop.folder}"\n'
    (task,) = import_records("prepared", [shop.record(recipe=keys)], config_text=config)
    spec = task.type.sandbox_spec(open_mirror(task.version), task.version.content)
    assert (spec.prepared_commit, spec.switch_users) == (shop.commit, True)
    assert spec.prepared_tree == task.version.base_tree
    (task,) = shop.load(shop.record())
    assert not task.type.sandbox_spec(open_mirror(task.version), task.version.content).prepared_tree
