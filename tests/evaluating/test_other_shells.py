"""The lines that an evaluator copies, in real zsh and PowerShell."""

from functools import partial

import pytest

from evaluations.patches.parsing import parse_patch
from tests.evaluating import test_workspaces
from tests.support.evaluators import answer, type_in
from tests.support.shop import git

pytestmark = pytest.mark.any_database

desk, write = test_workspaces.desk, test_workspaces.write


@pytest.mark.parametrize("shell", ["zsh", "pwsh", "pwsh-legacy"])
def test_every_line_works_in_the_other_shells(desk, shell, tmp_path_factory):
    typed = partial(type_in, shell=shell, home=tmp_path_factory.mktemp("home"))
    desk.open()
    typed(desk.folder, desk.lines["clone"])
    folder = desk.folder / "shop"
    answer(folder)
    write(folder, "shop/new file.py", "node_modules/a/b.js")
    typed(folder / "shop", desk.lines["push"])
    assert desk.drafted() == ["shop/new file.py", "shop/prices.py"]
    typed(folder, desk.lines["patch"])
    written = parse_patch(next(desk.folder.glob("*.patch")).read_bytes())
    assert [file.path for file in written.files] == desk.drafted()
    desk.open("edit")
    assert "does not hold this task" in typed(folder, desk.lines["push"], ok=False)
    assert "Ready." in typed(folder, desk.lines["move-on"])
    assert git(folder, "rev-parse", "HEAD^{tree}") == desk.tasks["edit"].version.start_tree
