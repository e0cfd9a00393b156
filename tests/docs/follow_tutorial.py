"""Goes through the whole tutorial, in a terminal and a browser, and can take its screenshots.

It needs Docker, Chromium and port 8000, and keeps all its data in a temporary home folder.
"""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.docs.tutorial_steps import (
    ACTIVATE,
    FROM_A_CLONE,
    FROM_A_WHEEL,
    SECOND_TERMINAL,
    TUTORIAL,
    Step,
    run_steps,
)
from tests.support.browser import CHROMIUM_NAMES
from tests.support.shop import ROOT

WIDTH = 1180
GRADING_MS = 600_000
WHEEL = "goldrun-*.whl"
NOT_A_NEWCOMERS = ("GOLDRUN_HOME", "GOLDRUN_SANDBOX", "DATABASE_URL", "REDIS_URL", "PYTHONPATH")


def start_commands(install, folder):
    """Put into the folder what the reader begins with, and return the commands that start Goldrun there."""
    if install == "clone":
        subprocess.run(["git", "clone", "--quiet", ROOT, folder], check=True)
        return FROM_A_CLONE.commands
    if install == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT], check=True)
        return FROM_A_WHEEL.commands
    if install == "git-url":
        return FROM_A_WHEEL.commands.replace(WHEEL, f"git+{ROOT.as_uri()}")
    (folder / ".venv").symlink_to(sys.prefix)
    return FROM_A_WHEEL.commands.splitlines()[-1]


@contextmanager
def serving(commands, folder, env):
    """The first terminal. It gives the sign-in link."""
    options = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(["bash", "-ec", commands], cwd=folder, env=env, **options) as terminal:
        try:
            printed = ""
            while not (link := re.search(r"http://\S+/sign-in/\S+", printed)):
                line = terminal.stdout.readline()
                assert line, f"Goldrun did not start:\n{printed}"
                printed += line
            assert not FROM_A_CLONE.lines_missing_from(printed), printed
            yield link[0]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(terminal.pid, signal.SIGINT)
            terminal.stdout.read()  # It ends when the last of the server's processes has.


class Reader:
    """Does in the browser what the tutorial says."""

    def __init__(self, page, home, screenshots):
        self.page, self.home, self.screenshots = page, home, screenshots

    def click(self, role, name):
        self.page.get_by_role(role, name=name, exact=True).first.click()

    def screenshot(self, name, last):
        """The page from its top to the end of the element `last`."""
        expect(last).to_be_visible()
        if not self.screenshots:
            return
        self.page.wait_for_load_state()
        self.page.mouse.move(0, 0)
        self.page.evaluate("scrollTo(0, 0)")
        box = last.bounding_box()
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + 4}
        path = self.screenshots / f"{name}.png"
        self.page.screenshot(path=path, clip=clip, full_page=True, animations="disabled")

    def read_the_sample(self, link):
        page = self.page
        page.goto(link)
        expect(page.get_by_text(re.compile(r"\d+ submissions graded on"))).to_be_visible(timeout=GRADING_MS)
        expect(page.get_by_role("link", name="Function leaderboard")).to_be_visible()
        self.screenshot("welcome", page.locator("#live .columns"))
        self.click("link", "Agent leaderboard")
        self.screenshot("leaderboard", page.get_by_role("table").first)
        page.go_back()
        self.click("link", "Find out why a patch failed")
        self.screenshot("submission", page.get_by_role("row", name="Tests that must keep passing"))

    def try_an_assistant(self):
        page = self.page
        self.click("link", "Evaluate")
        self.click("link", "Add a tool")
        page.get_by_label("Name").fill("My assistant")
        self.click("button", "Add the tool")
        self.click("button", "Next task")
        expect(page.get_by_role("heading", level=1)).to_have_text("tally-1")
        self.screenshot("workspace", page.locator("#push-line"))

        (parent := self.home / "workspaces").mkdir()
        subprocess.run(["bash", "-ec", self.line("clone")], cwd=parent, check=True)
        (workspace,) = parent.iterdir()
        money = workspace / "tally" / "money.py"
        before, after = (self.side_of_the_diff(mark) for mark in "-+")
        money.write_text(money.read_text().replace(before, after))
        subprocess.run(["bash", "-ec", self.line("push")], cwd=workspace, check=True)
        expect(page.locator(".draft")).to_contain_text("tally/money.py")
        self.screenshot("draft", page.locator(".draft"))
        page.keyboard.press("h")
        expect(page.get_by_role("heading", level=1)).to_have_text("tally-2")
        expect(page.get_by_role("complementary").get_by_text("Resolved", exact=True)).to_be_visible()

    def line(self, name):
        return self.page.locator(f"[data-line={name}] code").first.text_content()

    @staticmethod
    def side_of_the_diff(mark):
        diff = re.search(r"```diff\n(.*?)```", TUTORIAL.read_text(), re.DOTALL)[1]
        return "".join(line[1:] for line in diff.splitlines(True) if line[0] in (" ", mark))

    def read_the_report(self):
        self.page.goto((self.home / "goldrun-practice" / "choice.html").as_uri())
        self.screenshot("report", self.page.get_by_role("table").first)


def follow(install, screenshots, home):
    inherited = {name: value for name, value in os.environ.items() if name not in NOT_A_NEWCOMERS}
    env = {"PIP_CACHE_DIR": str(Path.home() / ".cache" / "pip")} | inherited | {"HOME": str(home)}
    (folder := home / "goldrun").mkdir()
    executable = next(filter(None, map(shutil.which, CHROMIUM_NAMES)))
    expect.set_options(timeout=60_000)
    with serving(start_commands(install, folder), folder, env) as link, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, chromium_sandbox=False)
        reader = Reader(browser.new_page(viewport={"width": WIDTH, "height": 800}), home, screenshots)
        reader.read_the_sample(link)
        reader.try_an_assistant()
        print(run_steps([ACTIVATE, *SECOND_TERMINAL], folder, env))
        reader.read_the_report()
        # That takes the sample's images out of Docker too.
        run_steps([ACTIVATE, Step("goldrun delete --benchmark sample --yes", "")], folder, env)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--install", choices=["clone", "wheel", "git-url"], help="install afresh, this way")
    parser.add_argument("--screenshots", type=Path, metavar="FOLDER")
    options, started = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory(prefix="tutorial-") as scratch:
        follow(options.install, options.screenshots, Path(scratch))
    print(f"The tutorial took {time.monotonic() - started:.0f} s.")
