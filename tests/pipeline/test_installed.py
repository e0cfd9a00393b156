"""The wheel, installed away from the checkout, serves and grades the sample."""

import json
import subprocess
import sys
import time

import requests

from tests.support.shop import ROOT, command_line


def test_the_installed_wheel_grades_the_sample_with_styles_and_charts(tmp_path):
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--target",
        tmp_path / "site",
        ROOT,
    ]
    subprocess.run(install, check=True)
    # With no engine to be had, the sample alone runs in the local sandbox.
    settings = {"GOLDRUN_SANDBOX": "auto", "DOCKER_HOST": f"unix://{tmp_path}/none.sock"}
    goldrun = command_line(tmp_path / "home", PYTHONPATH=str(tmp_path / "site"), **settings)
    with goldrun.start("serve", "--port", 0, "--json", cwd=tmp_path) as server, requests.Session() as browser:
        try:
            started = json.loads(server.stdout.readline())
            site = started["url"]
            assert browser.get(f"{site}/healthz").status_code == 200
            token = goldrun("token", "admin", cwd=tmp_path).rows[0]["token"]
            browser.headers["Authorization"] = f"Bearer {token}"
            deadline = time.monotonic() + 500
            while True:
                found = browser.get(f"{site}/api/benchmarks/sample/submissions", params={"limit": 500}).json()
                if all(each["verdict"] for each in found["items"]):
                    break
                assert time.monotonic() < deadline
                time.sleep(1)
            verdicts = {each["verdict"] for each in found["items"]}
            assert found["count"] >= 54
            assert {"resolved", "unresolved"} <= verdicts
            assert "error" not in verdicts
            for path in ("css/goldrun.css", "plotly/plotly.min.js"):
                assert browser.get(f"{site}/static/{path}").ok
            assert "goldrun.css" in browser.get(started["sign_in"]).text
        finally:
            server.terminate()
        assert "Traceback" not in server.communicate()[1]
