import re
import subprocess
import sys
from importlib import import_module

from tests.support.shop import RIGHT, ROOT, WRONG, write_predictions

PAGE = (ROOT / "docs" / "python.md").read_text()
OFFERED = {
    (module, name)
    for module, names in re.findall(r"^\| `([\w.]+)` \|([^|]+)\|", PAGE, re.MULTILINE)
    for name in re.findall(r"`(\w+)`", names)
}
SCRIPT, EXTENSION = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def run(script, goldrun, folder, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, cwd=folder, env=goldrun.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_each_offered_name_imports_from_where_it_is_today():
    assert len(OFFERED) > 40
    for module, name in OFFERED:
        assert import_module(module).__name__ == module
        assert name in vars(import_module(module)), (module, name)


def test_the_script_on_the_page_ranks_two_tools(shop, goldrun, tmp_path):
    shop.write_dataset(tmp_path)
    write_predictions(tmp_path / "predictions.jsonl", ("shop-1", "Wrong", WRONG), ("shop-1", "Right", RIGHT))
    assert run(SCRIPT, goldrun, tmp_path).splitlines() == ["1 Right 1.0", "2 Wrong 0.0"]


def test_the_program_on_the_page_adds_a_format(goldrun, tmp_path):
    (tmp_path / "our_package").mkdir()
    (tmp_path / "our_package" / "task_format.py").write_text(
        "from evaluations.records import ScoreRecord\n"
        "recognises = lambda source: source.name.endswith('.ours')\n"
        "read = lambda source, options: [ScoreRecord(source.name, 'shop-1', 'agent', 'Elsewhere', 1)]\n"
    )
    (tmp_path / "scores.ours").write_text("solved\n")
    run(EXTENSION, goldrun, tmp_path, "import", "scores.ours", "--benchmark", "shop")
    assert [(row["tool"], row["score"]) for row in goldrun("leaderboard").rows] == [("Elsewhere", 1)]
