"""Harbor task folders of our own."""

from pathlib import Path

SETTINGS = """
[metadata]
difficulty = "easy"
category = "files"
tags = ["text"]

[agent]
timeout_sec = 60

[verifier]
timeout_sec = 30

[environment]
network_mode = "no-network"
"""

# Total a column of a file that only the image holds.
TOTAL = {
    "instruction.md": "<!-- canary GUID 1234 -->\n\nWrite the sum of numbers.txt to total.txt.\n",
    "task.toml": SETTINGS,
    "environment/Dockerfile": "FROM {image}\nWORKDIR /srv/work\nCOPY numbers.txt .\n",
    "environment/numbers.txt": "19\n23\n",
    "solution/solve.sh": "#!/bin/bash\nawk '{ sum += $1 } END { print sum }' numbers.txt > total.txt\n",
    "tests/test.sh": (
        "#!/bin/bash\n"
        'if [ "$(cat total.txt)" = 42 ]; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n'
    ),
}

# Work outside the working folder, with a share of the reward for each half.
ACCOUNT = {
    "instruction.md": "Add a user named report, and let it own /var/report.\n",
    "task.toml": SETTINGS + 'docker_image = "{image}"\n[verifier.env]\nOWNER = "${REPORT_OWNER:-report}"\n',
    "solution/solve.sh": "#!/bin/bash\nuseradd report && install -d -o report /var/report\n",
    "tests/test.sh": (
        "#!/bin/bash\n"
        "reward=0\n"
        'id "$OWNER" && reward=0.5\n'
        '[ "$(stat -c %U /var/report)" = "$OWNER" ] && reward=1\n'
        "echo 0 > /logs/verifier/reward.txt\n"
        'echo "{\\"reward\\": $reward}" > /logs/verifier/reward.json\n'
        "exit 3\n"
    ),
}


def write_task(folder: Path, files, image="debian:12"):
    """Write the files, leaving out those given as None."""
    for name, content in files.items():
        if content is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            data = content.replace("{image}", image).encode() if isinstance(content, str) else content
            (folder / name).write_bytes(data)
    return folder
