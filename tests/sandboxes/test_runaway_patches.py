"""Patches that pass their limits, through the whole pipeline and in containers."""

import socket

import pytest

from tests.support.shop import FIX, hand_in, prices_with

pytestmark = pytest.mark.docker

LIMITS = "timeout_seconds = 15\nmemory_mb = 128\ndisk_mb = 30\nprocesses = 40\n"

# Each would be right, were it not for what it does first. All but the loop end by themselves.
RUNAWAYS = {
    "while True: pass": ("timed_out", "15"),
    "hoard = [b'x' * 10**7 for _ in range(100)]": ("out_of_memory", "128"),
    "import subprocess; [subprocess.Popen(['sleep', '60']) for _ in range(200)]": ("unresolved", "process"),
    "[open(f'/tmp/fill-{n}', 'wb').write(b'x' * 10**7) for n in range(10)]": ("unresolved", "30"),
    "[print('x' * 10**5) for _ in range(1000)]": ("unresolved", "printed"),
}


def test_each_ends_in_the_right_verdict_and_the_next_run_is_unharmed(db, shop, docker_image, monkeypatch):
    settings = {"SANDBOX": "docker", "DEFAULT_IMAGE": docker_image, "MAX_REPORT_MB": "2", "MAX_LOG_MB": "1"}
    for name, value in settings.items():
        monkeypatch.setenv(f"GOLDRUN_{name}", value)
    [task] = shop.load(shop.record(), config=LIMITS)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"import socket; socket.create_connection({listener.getsockname()}, 2)"
        for number, (code, (verdict, word)) in enumerate({**RUNAWAYS, connect: ("unresolved", "")}.items()):
            run = hand_in(task, prices_with(f"    {code}\n{FIX}"), tool=f"Runaway {number}").run
            assert (run.verdict, word in run.reason) == (verdict, True), (code, run.reason)
            after = hand_in(task, prices_with(f"    # After {number}\n{FIX}"), tool=f"After {number}").run
            assert after.verdict == "resolved", (code, after.reason)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
