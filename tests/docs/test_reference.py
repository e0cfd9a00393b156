"""The reference pages list what the code has, and nothing else."""

import re
from collections import defaultdict

from django.core.management import get_commands

from evaluations.configuration import parse_configuration
from tests.support.shop import ROOT
from webapp.commandline.main import EVALUATOR_COMMANDS

OWN, _, COMPOSE = (ROOT / "docs" / "configuration.md").read_text().partition("## Docker Compose")


def settings_in(text):
    """Each row's name and default. A default that is described in words is None."""
    rows = re.findall(r"^\| `([A-Z_]+)` \| (?:`([^`]+)`|[^|`]+) \|", text, re.MULTILINE)
    assert len(rows) == len(dict(rows)), "A setting has two rows."
    return {name: default or None for name, default in rows}


def settings_read():
    class Asked(defaultdict):
        def get(self, name, default=None):
            return self[name] or default

    parse_configuration(asked := Asked(str))
    return set(asked)


def test_the_settings_page_has_each_setting_that_is_read_and_no_other():
    assert set(settings_in(OWN)) == settings_read()


def test_setting_a_stated_default_changes_nothing():
    stated = {name: default for name, default in settings_in(OWN).items() if default}
    assert len(stated) > 20
    assert parse_configuration(stated) == parse_configuration({})


def test_the_settings_page_has_the_variables_of_compose_with_their_defaults():
    used = dict(re.findall(r"\$\{(\w+):-([^}]*)\}", (ROOT / "docker-compose.yml").read_text()))
    assert settings_in(COMPOSE) == {name: used[name] for name in used.keys() - settings_read()}


def test_the_commands_page_has_each_command_and_no_other():
    cells = re.findall(r"^\| (`[^|]+) \|", (ROOT / "docs" / "commands.md").read_text(), re.MULTILINE)
    listed = {name for cell in cells for name in re.findall(r"`([a-z-]+)[^`]*`", cell)}
    own = {name.replace("_", "-") for name, app in get_commands().items() if app == "webapp"}
    assert listed == own | set(EVALUATOR_COMMANDS)
