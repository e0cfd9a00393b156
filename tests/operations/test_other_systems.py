"""What macOS and Windows do differently, each against a stand-in for it."""

import json
import socket
import subprocess
import urllib.request

from tests.support.shop import ROOT

# As urllib is on macOS, where it asks the system whenever the environment names no proxy setting.
MACOS = """
import os, urllib.request as request

def ask_the_system(answer):
    with open(os.environ["ASKED"], "a") as file:
        print(os.getpid(), file=file)
    return answer

def proxy_bypass(host):
    proxies = request.getproxies_environment()
    return request.proxy_bypass_environment(host, proxies) if proxies else ask_the_system(False)

request.getproxies = lambda: request.getproxies_environment() or ask_the_system({})
request.proxy_bypass = proxy_bypass
open(os.environ["ASKED"], "a").close()
"""


def test_serving_never_asks_macos_for_proxies_around_its_fork(goldrun, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(MACOS)
    env = {name: value for name, value in goldrun.env.items() if not name.lower().endswith("_proxy")}
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        goldrun.env = env | {
            "PYTHONPATH": f"{tmp_path}:{ROOT}",
            "ASKED": str(tmp_path / "asked"),
            "GOLDRUN_SANDBOX": "auto",
            "DOCKER_HOST": f"tcp://127.0.0.1:{deaf.getsockname()[1]}",
        }
        with goldrun.start("serve", "--port", 0, "--no-sample", "--json") as server:
            try:
                url = json.loads(server.stdout.readline())["url"]
                # The forked process answers only once its worker has looked for the engine.
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=120).close()
            finally:
                server.terminate()
                server.communicate()
    assert (tmp_path / "asked").read_text() == ""


def test_a_windows_checkout_keeps_the_scripts_line_endings(tmp_path):
    scripts = ["deploy/goldrun", "deploy/make-secrets", "Dockerfile", "Makefile", ".ci/run"]
    for name in [".gitattributes", *scripts]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes((ROOT / name).read_bytes())
    for command in ("init -q", "add .", "checkout-index -a --prefix=windows/"):
        subprocess.run(["git", "-c", "core.autocrlf=true", *command.split()], cwd=tmp_path, check=True)
    assert [name for name in scripts if b"\r" in (tmp_path / "windows" / name).read_bytes()] == []
