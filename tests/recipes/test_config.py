"""benchmark.toml: what it accepts, and what it says of the rest."""

import shlex
import subprocess

import pytest

from evaluations.errors import InputError
from evaluations.recipes.commands import suite_command
from evaluations.recipes.config import parse_config
from evaluations.recipes.manifests import is_manifest
from evaluations.recipes.recipe import Suite
from evaluations.recipes.writing import repo_table


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("apply = ", "not valid TOML"),
        ('apply = "fuzzy"', 'must be "exact" or "lenient"'),
        ('test = "x"', "belongs under a heading"),
        ("[repo.shop]", "Did you mean 'repos'?"),
        ('[repos.shop]\ntests = "x"', "repos.shop has an unknown key 'tests'. Did you mean 'test'?"),
        ('[repos."a/b"]\nmemory_mb = "4G"', 'repos."a/b".memory_mb must be a whole number'),
        ("[repos.shop]\ntimeout_seconds = true", "must be a whole number"),
        ("[repos.shop]\ninstall = [1]", "install[1] must be text"),
        ('[repos.shop]\ntest = ["a", "b"]', "test must be text"),
        ('[repos.shop]\ntest = "pytest {test_file}"', "Did you mean {test_files}?"),
        ('[repos.shop]\ntest = "npm\xa0test"', "no-break space"),
        ('[repos.shop]\nworkdir = "../x"', "stays inside the repository"),
        ('[repos.shop]\nimage = "a"\ndockerfile = "b"', "both image and dockerfile"),
        ('[repos.shop]\nsecrets = ["TOKEN=abc"]', "takes names of environment variables"),
        ('[repos.shop]\nserver = { command = "x" }', "server needs the key 'ready'"),
        ('[repos.shop]\nservices = [{ name = "db" }]', "services[1] needs the key 'image'"),
        ("[repos.shop.overrides]", "double brackets"),
        ('[[repos.shop.overrides]]\ntest = "x"', "overrides[1] needs the key 'when'"),
        ("[[repos.shop.overrides]]\nwhen = { version = 3.10 }", "when.version must be text in quotes"),
        ('[[repos.shop.overrides]]\nwhen = { before = "June" }', "a date such as"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(InputError) as refusal:
        parse_config(text, name="mine.toml")
    assert str(refusal.value).startswith("mine.toml")
    assert message in str(refusal.value)


def test_a_file_saved_on_windows_reads_the_same():
    text = 'apply = "lenient"\n[repos.shop]\ntest = """\none\ntwo"""\n'
    assert parse_config("\ufeff" + text.replace("\n", "\r\n")) == parse_config(text)


def test_where_repositories_are(tmp_path):
    text = '[repos.shop]\nurl = "../shop"\n[repos."a/lib"]\nurl = "git@example.com:a/lib.git"'
    config = parse_config(text, tmp_path / "config")
    assert config.url("shop") == config.url("owner/Shop") == str(tmp_path.resolve() / "shop")
    assert config.url("lib") == "git@example.com:a/lib.git"
    assert config.url("b/lib") == "https://github.com/b/lib.git"
    assert config.url("json") == "https://github.com/nlohmann/json.git"
    with pytest.raises(InputError, match=r"\[repos.unknown\]"):
        config.url("unknown")


@pytest.mark.parametrize(
    "template", ["{test_files}", '"{test_files}"', "'{test_files}'", '"$(printf %s {test_files})"']
)
def test_a_file_name_stays_one_word_and_is_never_run(template):
    name = 't/it\'s a $(echo run) "{report}".py'
    command = suite_command(Suite("tests", f"printf '[%s]' {template} # it's done", test_files=[name]), "r")
    assert subprocess.check_output(["sh", "-c", command], text=True) == f"[{name}]"


def test_placeholders():
    files = ["src/shop/tests/test_a.py", "-x.py", "core/src/test/java/shop/CartTest.java"]
    command = suite_command(
        Suite("tests", "${report} {a,b} {report} {test_modules}", test_files=files), "/r.xml"
    )
    assert shlex.split(command) == ["${report}", "{a,b}", "/r.xml", "shop.tests.test_a", "x", "shop.CartTest"]
    assert suite_command(Suite("tests", "{test_files}", test_files=["-x.py"]), "") == "./-x.py"


def test_written_keys_read_back():
    keys = {"env": {"A": 'say "hi"\\'}, "install": ['it\'s "x"\n\x7f', "é" * 120], "test": "a\tb"}
    assert parse_config(repo_table("owner/na.me", keys)).repo("owner/na.me").keys == keys


def test_manifests():
    assert all(map(is_manifest, ["web/package.json", "requirements/dev.txt", "go.sum", "a/pom.xml"]))
    assert not any(map(is_manifest, ["docs/notes.txt", "src/my_setup.py", "package.json.md"]))
