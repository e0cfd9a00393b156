from argparse import ArgumentParser
from typing import Any

from evaluations.errors import InputError
from evaluations.models import Tool
from evaluations.services.cleaning import tool_merging
from evaluations.services.people import tools
from webapp.commandline.base import GoldrunCommand, add_flag
from webapp.commandline.first_use import administrator


class Command(GoldrunCommand):
    help = "List the tools, merge one into another, or delete one that is unused."

    def add_arguments(self, parser: ArgumentParser) -> None:
        acts = parser.add_mutually_exclusive_group()
        acts.add_argument("--merge", nargs=2, metavar=("GOES", "STAYS"), help="two tools' names")
        acts.add_argument("--delete", metavar="NAME")
        add_flag(parser, "yes", action="store_true", help="without it, --merge only says what would change")

    def run(self, merge: list[str] | None, delete: str | None, yes: bool, **options: Any) -> None:
        if merge:
            self._merge(_named(merge[0]), _named(merge[1]), yes)
        elif delete is not None:
            tools.delete_tool(tool := _named(delete), administrator())
            self.row({"tool": tool.name, "deleted": True})
        else:
            same = {later: first.name for later, first in tool_merging.duplicates(Tool.objects.all())}
            for tool in Tool.objects.all():
                used = list(tools.benchmarks_using(tool).values_list("slug", flat=True))
                self.row({"tool": tool.name, "benchmarks": used, "duplicate_of": same.get(tool)})

    def _merge(self, source: Tool, target: Tool, yes: bool) -> None:
        merge = (
            tool_merging.merge(source, target, administrator())
            if yes
            else tool_merging.preview(source, target)
        )
        for each in merge.uncounted:
            self.progress(
                f"{each} by {each.tool}, on {each.task} in {each.task.benchmark.slug}, "
                f"{'has stopped' if yes else 'would stop'} counting."
            )
        self.row({"tool": source.name, "into": target.name, "merged": yes} | merge.to_json())
        self.progress(merge.summary if yes else "Nothing has changed. To merge them, add --yes.")


def _named(name: str) -> Tool:
    if not (tool := tools.find_tool(name)):
        raise InputError(f"There is no tool {name!r}. `goldrun tools` lists them.")
    return tool
