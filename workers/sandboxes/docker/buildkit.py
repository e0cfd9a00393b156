"""Builds the Dockerfiles that the engine's classic builder cannot read, with Docker's `buildx` program."""

import os
import re
import select
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping
from threading import Event
from typing import IO, Any

from evaluations.configuration import configured
from evaluations.errors import ImageError, RecipeError, Stopped

_HEREDOC = re.compile(r"""(?:^|\s)\d?<<-?["']?([A-Za-z_]\w*)""")
_FEATURE = re.compile(
    r"^\s*(?:RUN|COPY|ADD)(?:\s+--\S+)*?\s+"
    r"(--(?:chmod|link|mount|network|security|parents|exclude|checksum|keep-git-dir))\b"
    r"|^\s*(?:FROM\s.*\$\{?|ARG\s+)((?:BUILD|TARGET)(?:PLATFORM|ARCH|OS))\b(?!=)",
    re.IGNORECASE,
)


def lines_of(dockerfile: str) -> Iterator[tuple[str, bool]]:
    """Each line with its ending, and whether it is part of a here-document and so no instruction."""
    ends: list[str] = []
    lines = dockerfile.splitlines(keepends=True)
    for number, line in enumerate(lines):
        yield line, bool(ends)
        if ends:
            ends = ends[1:] if line.strip() == ends[0] else ends
        elif not line.lstrip().startswith("#") and (named := _HEREDOC.findall(line)):
            later = {each.strip() for each in lines[number + 1 :]}
            ends = [name for name in named if name in later]


def feature_needed(dockerfile: str) -> str:
    """The first thing in it that only BuildKit knows, or "" if there is none."""
    if any(inside for _, inside in lines_of(dockerfile)):
        return "a here-document"
    for line in re.sub(r"\\\r?\n", " ", dockerfile).splitlines():
        if found := _FEATURE.match(line):
            return f"`{found[1] or found[2]}`"
    return ""


def find_buildx(feature: str) -> list[str]:
    if alone := shutil.which("docker-buildx"):
        return [alone]
    docker = shutil.which("docker")
    if docker and not subprocess.run([docker, "buildx", "version"], capture_output=True).returncode:
        return [docker, "buildx"]
    raise ImageError(
        f"The Dockerfile uses {feature}, which needs BuildKit, and this worker has no `docker buildx`. "
        "Install Docker's buildx plugin there, or write the Dockerfile without it."
    )


def build(
    buildx: list[str], context: IO[bytes], options: Mapping[str, Any], stop: Event, seconds: float
) -> Iterator[bytes]:
    """Its output as it comes. `options` are those of the SDK's `build`. A failure is a `RecipeError`."""
    command = [*buildx, "build", "--load", "--progress=plain"]
    if configured().docker_host:  # Another builder would not see this engine's images.
        command.append("--builder=default")
    flags = {"file": "dockerfile", "tag": "tag", "platform": "platform", "network": "network_mode"}
    command += [f"--{flag}={options[name]}" for flag, name in flags.items() if options[name]]
    command += [f"--label={name}={value}" for name, value in options["labels"].items()]
    command += [f"--build-arg={name}={value}" for name, value in options["buildargs"].items()]
    command += ["--no-cache"] * options["nocache"]
    deadline = time.monotonic() + seconds
    with subprocess.Popen(
        [*command, "-"], stdin=context, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        assert process.stdout
        poller = select.poll()
        poller.register(process.stdout, select.POLLIN)
        try:
            while True:
                if stop.is_set():
                    raise Stopped
                if time.monotonic() > deadline:
                    raise RecipeError(f"it took more than {seconds // 60:.0f} minutes")
                if poller.poll(200):
                    if not (chunk := os.read(process.stdout.fileno(), 1 << 16)):
                        break
                    yield chunk
            if process.wait():
                raise RecipeError(f"buildx ended with exit code {process.returncode}")
        finally:
            process.terminate()
