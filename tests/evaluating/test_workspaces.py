import io
import shutil
import zipfile
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from evaluations.errors import InputError
from evaluations.models import Submission, Task
from evaluations.models.workspaces import Draft, Workspace
from evaluations.patches.parsing import parse_patch
from evaluations.sample.loading import sample_tasks
from evaluations.services.evaluating import drafts, worklists, workspaces
from evaluations.services.people.tools import tool_named
from evaluations.services.storage import mirrors
from evaluations.services.tasks.importing import import_records
from evaluations.trees.mirror import FOLDER
from evaluations.workspaces import lines
from tests.support.evaluators import answer, evaluator, lines_on, objects_in, type_in
from tests.support.shop import FIX, RIGHT, TEST_PATCH, diff, git


class Desk:
    """One evaluator with the site open. Requests name the live server, so that its lines can be run."""

    def __init__(self, tasks, host, folder):
        Task.objects.update(state=Task.State.READY)
        self.tasks, self.folder = tasks, folder
        self.user = evaluator(tasks["agent"].benchmark)
        self.client = Client(headers={"host": host})
        self.client.force_login(self.user)

    def open(self, task_type="agent"):
        self.workspace = workspaces.take(self.tasks[task_type], tool_named("Tool A"), self.user)
        self.lines = lines_on(self.client.get(self.workspace.get_absolute_url()))

    def clone(self, task_type="agent"):
        self.open(task_type)
        type_in(self.folder, self.lines["clone"])
        return self.folder / "shop"

    def url(self, name):
        return reverse(name, args=[self.workspace.task_id, self.workspace.pk])

    def upload(self, content):
        return self.client.post(self.url("upload_draft"), {"file": SimpleUploadedFile("work", content)})

    def drafted(self):
        return [file.path for file in parse_patch(bytes(Draft.objects.get().patch)).files]


@pytest.fixture
def desk(live_server, transactional_db, shop_tasks, tmp_path):
    return Desk(shop_tasks, urlsplit(live_server.url).netloc, tmp_path)


@pytest.fixture
def offline_desk(shop_tasks, tmp_path):
    desk = Desk(shop_tasks, "testserver", tmp_path)
    desk.open()
    return desk


def objects_of(mirror, tree):
    inside = [
        objects_of(mirror, oid) if mode == FOLDER else {oid} for mode, oid in mirror.listing(tree).values()
    ]
    return {tree}.union(*inside)


def write(folder, *paths):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(f"{path}\n")


@pytest.mark.parametrize("task_type", ["agent", "edit", "autocomplete"])
def test_the_clone_and_the_zip_hold_the_start_tree_and_nothing_more(desk, task_type):
    folder, version = desk.clone(task_type), desk.tasks[task_type].version
    mirror = mirrors.open_mirror(version)
    start = objects_of(mirror, version.start_tree)
    assert git(folder, "rev-parse", "HEAD^{tree}") == version.start_tree
    assert objects_in(folder) == start | {git(folder, "rev-parse", "HEAD")}

    with zipfile.ZipFile(io.BytesIO(desk.client.get(desk.url("workspace_zip")).getvalue())) as archive:
        files = {info.filename: archive.read(info) for info in archive.infolist() if not info.is_dir()}
    assert files == {
        f"shop/{path}": mirror.read(oid) for path, (_, oid) in mirror.entries(version.start_tree).items()
    }

    secret = objects_of(mirror, version.tests_tree) - start
    assert secret
    for oid in secret:
        type_in(folder, f"git fetch origin {oid}", ok=False)
    asked = f"0032want {version.gold_tree}\n00000009done\n"
    url = f"{urlsplit(desk.lines['clone'].split()[-1]).path}/git-upload-pack"
    assert b"PACK" not in Client().post(url, asked, "application/x-git-upload-pack-request").getvalue()


def test_the_line_takes_new_and_uncommitted_files_on_any_branch_with_no_identity(desk):
    folder = desk.clone()
    git(folder, "checkout", "-qb", "assistant/fix")
    answer(folder)
    git(folder, "commit", "-qam", "Fix")
    (folder / "shop/labels.py").unlink()
    write(folder, "shop/new file.py", "tests/test_prices.py", "node_modules/a/b.js", ".vscode/settings.json")
    write(folder, "py/pyvenv.cfg", "py/bin/activate", "py/lib/site-packages/big.py")
    before = git(folder, "status", "--porcelain")

    said = type_in(folder / "shop", desk.lines["push"])
    assert "3 files changed" in said and "tests/test_prices.py" in said
    assert desk.drafted() == ["shop/labels.py", "shop/new file.py", "shop/prices.py", "tests/test_prices.py"]
    assert Draft.objects.get().left_out == [".vscode/", "py/"]
    assert git(folder, "status", "--porcelain") == before
    assert not Submission.objects.exists()

    pushed = Draft.objects.get().patch
    type_in(folder, desk.lines["patch"])
    desk.upload(next(desk.folder.glob("*.patch")).read_bytes())
    assert (Draft.objects.get().way, Draft.objects.get().patch) == ("patch", pushed)


def test_plain_git_works_too(desk):
    desk.open()
    type_in(desk.folder, desk.lines["clone"] + " --depth 1")
    folder = desk.folder / "shop"
    answer(folder)
    git(folder, "commit", "-qam", "Fix")
    type_in(folder, "git fetch && git push")
    assert desk.drafted() == ["shop/prices.py"]


def test_moving_on_keeps_dependencies_and_nothing_of_the_last_task(desk):
    folder = desk.clone()
    answer(folder)
    write(folder, "notes.md", ".venv/lib/x.py", "web/node_modules/a.js", "shop/__pycache__/prices.pyc")
    git(folder, "commit", "-qam", "Fix")
    old_push = desk.lines["push"]
    desk.open("edit")
    assert "does not hold this task" in type_in(folder, desk.lines["push"], ok=False)
    url = desk.lines["clone"].split()[-1]
    assert "holds another task" in type_in(folder, f"git push --force {url} HEAD:main", ok=False)

    type_in(folder, desk.lines["move-on"])
    version = desk.tasks["edit"].version
    expected = objects_of(mirrors.open_mirror(version), version.start_tree)
    assert objects_in(folder) == expected | {git(folder, "rev-parse", "HEAD")}
    assert git(folder, "status", "--porcelain", "--ignored", "-uall").splitlines() == [
        "?? .venv/lib/x.py",
        "?? web/node_modules/a.js",
    ]
    type_in(folder, old_push, ok=False)
    assert not Draft.objects.exists()


def test_no_line_touches_a_repository_that_is_not_a_workspace(desk, shop):
    desk.open()
    mine = shutil.copytree(shop.folder, desk.folder / "mine")
    write(mine, "unsaved.txt")
    for name in ("move-on", "push", "patch"):
        assert "This folder" in type_in(mine, desk.lines[name], ok=False)
    assert (mine / "unsaved.txt").exists() and not Draft.objects.exists()


def test_a_push_cannot_name_gold_by_its_id(desk):
    folder, version = desk.clone(), desk.tasks["agent"].version
    gold = mirrors.open_mirror(version).entry(version.gold_tree, "shop/prices.py").oid
    git(folder, "update-index", "--cacheinfo", f"100644,{gold},shop/prices.py")
    tree = git(folder, "write-tree", "--missing-ok")
    commit = git(folder, "commit-tree", "-p", "HEAD", "-m", "Work", tree)
    inner = git(folder, "rev-parse", f"{tree}:shop")
    type_in(folder, f"printf '%s\\n' {commit} {tree} {inner} | git pack-objects --stdout > ../pack")
    command = f"{'0' * 40} {commit} refs/heads/work\0report-status".encode()
    body = b"%04x%s0000%s" % (len(command) + 4, command, (desk.folder / "pack").read_bytes())
    url = f"{urlsplit(desk.lines['clone'].split()[-1]).path}/git-receive-pack"
    assert b"lacks the blob" in Client().post(url, body, "application/x-git-receive-pack-request").content
    assert not Draft.objects.exists()


def test_ide_ignore_files_are_handed_out_and_never_come_back(desk, shop):
    desk.tasks = {task.task_type: task for task in shop.load(config='ide_ignore = ["docs/"]\n')}
    folder = desk.clone()
    assert (folder / ".cursorignore").read_text() == "docs/\n"
    answer(folder)
    write(folder, ".cursorignore")
    for name in ("push", "patch"):
        type_in(folder, desk.lines[name])
    assert desk.drafted() == ["shop/prices.py"]
    desk.upload(next(desk.folder.glob("*.patch")).read_bytes())
    assert desk.drafted() == ["shop/prices.py"]


@pytest.mark.parametrize("how", ["revoked", "expired", "skipped", "removed"])
def test_a_clone_url_stops_working(offline_desk, how):
    desk = offline_desk
    url = f"{urlsplit(desk.lines['clone'].split()[-1]).path}/info/refs?service=git-upload-pack"
    assert Client().get(url).status_code == 200
    if how == "expired":
        Workspace.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    elif how == "removed":
        desk.user.memberships.all().delete()
    else:
        desk.client.post(desk.url("revoke_clone_url" if how == "revoked" else "skip_task"))
    assert Client().get(url).status_code == 404


def test_only_the_draft_that_was_seen_is_handed_in_and_only_once(offline_desk):
    desk = offline_desk
    desk.upload(diff("a.txt", "first\n"))
    seen = Draft.objects.get().pk
    assert desk.client.get(desk.url("draft"), {"seen": seen}).status_code == 204
    desk.upload(RIGHT + TEST_PATCH)
    refused = desk.client.post(desk.url("confirm_draft"), {"draft": seen, "notes": "kept"})
    assert refused.status_code == 409 and "kept" in refused.text and "tests/test_prices.py" in refused.text

    fields = {"draft": Draft.objects.get().pk, "minutes": "1.5", "cost_usd": ""}
    for _ in range(2):
        desk.client.post(
            desk.url("confirm_draft"), fields | {"transcript": SimpleUploadedFile("t", b"hello")}
        )
    submission = Submission.objects.get()
    assert (submission.seconds, submission.cost_usd, submission.transcript.size) == (90, None, 5)
    assert submission.user == desk.user


def test_bad_work_is_refused_with_the_input_and_the_last_draft_kept(offline_desk):
    desk = offline_desk
    desk.upload(RIGHT)
    refused = desk.client.post(desk.url("upload_draft"), {"text": "I could not <b>fix</b> it."})
    assert refused.status_code == 400 and "not a diff" in refused.text
    assert "<b>fix" not in refused.text and "&lt;b&gt;fix&lt;/b&gt; it.</textarea>" in refused.text
    assert "damaged" in desk.upload(b"PK\x03\x04 and no more").text
    assert desk.drafted() == ["shop/prices.py"]

    desk.upload(RIGHT.replace(b"sum(", b"max("))
    page = desk.client.get(desk.workspace.get_absolute_url()).text
    assert "hunk 1" in page and "Record as not applied" in page


def test_a_workspace_is_its_owners_alone(offline_desk, admin_client):
    for name in ("open_workspace", "draft", "workspace_zip"):
        assert admin_client.get(offline_desk.url(name)).status_code == 404
    for name in ("upload_draft", "confirm_draft", "skip_task", "revoke_clone_url"):
        assert admin_client.post(offline_desk.url(name)).status_code == 404


def test_work_on_a_task_that_has_changed_since_is_not_handed_in(offline_desk, shop):
    desk = offline_desk
    desk.upload(RIGHT)
    shop.load(shop.record(prompt="Another question"))
    refused = desk.client.post(desk.url("confirm_draft"), {"draft": Draft.objects.get().pk})
    assert "has changed since" in refused.text and not Submission.objects.exists()
    assert FIX.encode() in bytes(Draft.objects.get().patch)


def test_a_chain_is_handed_out_in_order_each_checkpoint_starting_from_the_last(db):
    tasks = import_records("chain", [task for task in sample_tasks() if task.task_type == "iterative"])
    Task.objects.update(state=Task.State.READY)
    user, tool = evaluator(tasks[0].benchmark), tool_named("Tool A")
    with pytest.raises(InputError, match="first"):
        workspaces.take(tasks[1], tool, user)
    first = worklists.take_next(tasks[0].benchmark, "iterative", tool, user)
    draft = drafts.receive_file(first, io.BytesIO(diff("main.py", "print(1)\n")))
    drafts.confirm(first, draft.pk)
    second = worklists.take_after(first)
    handout = workspaces.handout_of(second)
    assert (first.task, second.task) == (tasks[0], tasks[1])
    assert handout.mirror.read_file(handout.tree, "main.py") == b"print(1)\n"


def test_a_patch_holds_what_was_committed_and_no_environment(shop_tasks, shop, tmp_path):
    git(tmp_path, "clone", "-q", str(shop.folder), "own")
    folder = tmp_path / "own"
    answer(folder)
    for path in (
        ".venv/bin/tool",
        "my env/pyvenv.cfg",
        "my env/bin/tool",
        "shop/__pycache__/a.pyc",
        "new.py",
    ):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text("x\n")
    git(folder, "add", "-Af")
    git(folder, "commit", "-qm", "Work")
    type_in(folder / "shop", lines.patch_line_for_any(workspaces.starts_of(shop_tasks["agent"]), "a.patch"))
    written = parse_patch((tmp_path / "a.patch").read_bytes())
    assert [file.path for file in written.files] == ["new.py", "shop/prices.py"]
