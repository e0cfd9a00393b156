"""`python -m benchmarks.scale PART` uses SQLite and needs no Docker.

With DATABASE_URL set, it makes and drops a database of its own on that PostgreSQL server.
"""

import argparse
import logging

from django.db import connection

from benchmarks.scale import packs, reading, recipe_change, run_bytes

PARTS = {
    "recipe": recipe_change.measure,
    "packs": packs.measure,
    "export": reading.measure_export,
    "pages": reading.measure_pages,
    "bytes": run_bytes.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--tasks", type=int, nargs="+", default=[200, 2000], help="the sizes to measure")
    options = parser.parse_args()
    logging.disable(logging.INFO)
    original = connection.settings_dict["NAME"]
    connection.creation.create_test_db(verbosity=0, serialize=False)
    try:
        print(f"On {connection.vendor}:", flush=True)
        PARTS[options.part](options.tasks)
    finally:
        connection.creation.destroy_test_db(original, verbosity=0)


if __name__ == "__main__":
    main()
