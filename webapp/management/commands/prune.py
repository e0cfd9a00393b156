from typing import Any

from webapp.commandline.base import GoldrunCommand
from workers.process.pruning import prune


class Command(GoldrunCommand):
    help = "Remove what nothing refers to, from the database and this data folder. The site can stay up."

    def run(self, **options: Any) -> None:
        self.row({"freed_bytes": prune()})
