"""Rust: Cargo. Its stable test harness writes no report file, but its console names every test."""

import re

from evaluations.recipes.project import Detected, Project

EXTENSIONS = (".rs",)
COMMAND = re.compile(r"\bcargo\b")


def detect(project: Project, test_files: list[str]) -> Detected | None:
    if "Cargo.toml" not in project:
        return None
    return Detected(
        "rust:1",
        ["cargo fetch", "cargo test --workspace --no-run || true"],
        # A test program's name and its results come on different streams, and must stay in order.
        "cargo test --offline --workspace --no-fail-fast 2>&1",
    )
