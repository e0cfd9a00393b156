"""Runs Schemathesis against the API of a server of its own. It exits with 1 on any server error."""

import argparse
import shutil
import subprocess

from benchmarks.served import served

# Without real ids nearly every request would end at a 404, before any code worth testing.
REAL_SUBJECTS = """
[parameters]
"path.slug" = "shop"
"path.task_type" = "agent"
"path.task_id" = 1
"path.submission_id" = 1
"path.run_id" = 1
"query.a" = "Right"
"query.b" = "Wrong"
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=int, default=50, help="for each route")
    parser.add_argument("--schemathesis", default=shutil.which("schemathesis"), help="the program's path")
    options = parser.parse_args()
    if not options.schemathesis:
        raise SystemExit("Install Schemathesis first: pip install schemathesis")
    failed = False
    with served() as site:
        for config in (REAL_SUBJECTS, ""):
            (site.folder / "schemathesis.toml").write_text(config)
            command = [
                *(
                    options.schemathesis,
                    "run",
                    f"{site.url}/api/openapi.json",
                    "--seed=1",
                    "--max-redirects=0",
                ),
                *("--checks=not_a_server_error,response_schema_conformance", "--phases=coverage,fuzzing"),
                *(
                    f"--max-examples={options.examples}",
                    "--suppress-health-check=all",
                    "--request-timeout=120",
                ),
                f"--header=Authorization: Bearer {site.token}",
            ]
            failed |= subprocess.run(command, cwd=site.folder).returncode != 0
        errors = site.logged_errors()
        print(f"The server logged {len(errors)} errors.", *errors[:3], sep="\n")
    raise SystemExit(failed or bool(errors))


if __name__ == "__main__":
    main()
