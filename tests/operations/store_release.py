"""Stores a small database as this release writes it, for later releases to be tested against.

Run it once for each release, with Docker: python -m tests.operations.store_release
"""

import gzip
import socket
import sqlite3
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path

from tests.support.shop import RIGHT, ROOT, WRONG, command_line, make_shop

RELEASES = Path(__file__).with_name("releases")


def unpack_release(path, home):
    home.mkdir()
    with closing(sqlite3.connect(home / "goldrun.sqlite3")) as database:
        database.executescript(gzip.decompress(path.read_bytes()).decode())
    return home


def store_release(folder):
    (folder / "shop").mkdir()
    dataset, config = make_shop(folder / "shop").write_dataset(folder)
    goldrun = command_line(folder / "home", GOLDRUN_SANDBOX="docker")
    goldrun("import", dataset, "--benchmark", "shop", "--config", config)
    for tool, patch in {"Right": RIGHT, "Wrong": WRONG}.items():
        (folder / "patch.diff").write_bytes(patch)
        goldrun("grade", folder / "patch.diff", "--task", "shop-1", "--tool_name", tool)
    with closing(sqlite3.connect(folder / "home" / "goldrun.sqlite3")) as database:
        script = "\n".join(database.iterdump())
    script = script.replace(str(folder), "/srv").replace(f"'{socket.gethostname()}-", "'host-")
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    RELEASES.mkdir(exist_ok=True)
    (RELEASES / f"{version}.sql.gz").write_bytes(gzip.compress(script.encode(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        store_release(Path(scratch))
