from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User

from evaluations.errors import InputError
from evaluations.services.people.accounts import create_token
from evaluations.services.people.tools import tool_named
from webapp.commandline.base import GoldrunCommand, add_flag


class Command(GoldrunCommand):
    help = "Print a new API token. It is shown only this once."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("user", metavar="USER")
        add_flag(parser, "tool_name", metavar="NAME", help="the one tool for which the token hands in work")

    def run(self, **options: Any) -> None:
        name, tool_name = options["user"], (options["tool_name"] or "").strip()
        user = User.objects.filter(username=name, is_active=True).first() if name.isprintable() else None
        if user is None:
            raise InputError(
                f"There is no active user {name!r}. Invite them from a benchmark's Members page."
            )
        tool = tool_named(tool_name, user) if tool_name else None
        token = create_token(user, tool=tool, name="Command line")
        if self.json:
            self.row({"token": token, "user": user.username, "tool": tool_name or None})
        else:
            self.stdout.write(token)
