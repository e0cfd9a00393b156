"""What only containers give: isolation, services, images, and clearing up after a dead worker."""

import re
import subprocess
import sys
from dataclasses import replace
from threading import Event, Timer, current_thread, main_thread
from urllib.parse import urlsplit

import pytest

from evaluations.errors import NetworkError, PlatformError, RecipeError
from evaluations.recipes.recipe import Service, Suite
from tests.support.shop import ROOT

pytestmark = pytest.mark.docker

FILES = {"a.txt": "a"}


def containers(rig):
    label = f"goldrun.home={rig.backend.owner.home}"
    return rig.backend.client.api.containers(all=True, filters={"label": label})


def test_grading_has_no_network_no_capabilities_and_no_mounts(docker_rig):
    rig = docker_rig
    spec = rig.spec(FILES)
    sandbox = rig.start(spec)
    assert rig.says(sandbox, "grep CapEff /proc/self/status").split() == ["CapEff:", "0" * 16]
    assert rig.says(sandbox, "tail -n +2 /proc/net/route") == ""
    assert rig.backend.client.api.inspect_container(sandbox.container_id)["Mounts"] == []
    switch = "python -c 'import os; os.setuid(4000); os.listdir(\".\")'"
    assert rig.run(sandbox, switch)[0].code == 1
    rig.says(rig.start(replace(spec, switch_users=True)), switch)


def test_tests_reach_their_own_server_by_either_name(docker_rig):
    rig = docker_rig
    sandbox = rig.start(rig.spec(FILES))
    script = (
        "import socket; port = (server := socket.create_server(('127.0.0.1', 0))).getsockname()[1]; "
        "[socket.create_connection((name, port), 5) for name in ('localhost', socket.gethostname())]"
    )
    assert rig.run(sandbox, f'python -c "{script}"')[0].code == 0


def test_a_command_that_kills_its_neighbours_is_still_a_plain_failure(docker_rig):
    rig = docker_rig
    sandbox = rig.start(rig.spec(FILES))
    ended, _ = rig.run(sandbox, "kill -9 -1; kill 1; kill -INT 1; exit 4")
    assert (ended.code, ended.limit) == (4, "")
    assert [file.read() for _, file in sandbox.get([f"{sandbox.folder}/a.txt"], 10)] == [b"a"]


def test_losing_the_container_is_our_fault_and_not_the_commands(docker_rig):
    rig = docker_rig
    sandbox = rig.start(rig.spec(FILES))
    Timer(0.3, rig.backend.client.api.kill, [sandbox.container_id]).start()
    with pytest.raises(PlatformError):
        rig.run(sandbox, "sleep 600")


def test_a_live_sandbox_survives_a_command_that_runs_out_of_memory(docker_rig):
    rig = docker_rig
    sandbox = rig.start(rig.spec(FILES, {"live": True}, memory_mb=64))
    ended, _ = rig.run(sandbox, "python -c 'b\"x\" * 10**9'")
    assert (ended.code, ended.limit) == (137, "")
    assert rig.says(sandbox, "cat a.txt") == "a"


def test_a_spare_waits_from_the_second_use_on_and_a_dead_one_is_passed_over(docker_rig):
    rig = docker_rig
    spec = rig.spec(FILES)
    used = {rig.start(spec).container_id for _ in range(2)}
    rig.backend.spares.settle()
    [spare] = {each["Id"] for each in containers(rig)} - used
    assert rig.start(spec).container_id == spare
    rig.backend.spares.settle()
    [spare] = {each["Id"] for each in containers(rig)} - used - {spare}
    rig.backend.client.api.remove_container(spare, force=True)
    assert rig.says(rig.start(spec), "cat a.txt") == "a"
    rig.stack.close()
    rig.backend.shutdown()
    assert containers(rig) == []


def test_no_container_starts_while_too_many_are_being_removed(docker_rig, monkeypatch):
    rig, api = docker_rig, docker_rig.backend.client.api
    spec, remove, removing, may_end = rig.spec({}, folder=""), api.remove_container, Event(), Event()

    def remove_slowly(*arguments, **options):
        removing.set()
        may_end.wait(60)
        remove(*arguments, **options)

    monkeypatch.setattr("workers.sandboxes.docker.removal.MAX_UNDER_WAY", 1)
    monkeypatch.setattr(api, "remove_container", remove_slowly)
    rig.backend.launch(rig.image, spec).close()
    removing.wait(60)
    Timer(2, may_end.set).start()
    with rig.backend.launch(rig.image, spec) as second:
        assert [each["Id"] for each in containers(rig)] == [second.container_id]


def test_tests_reach_a_service_by_name_and_it_goes_with_the_sandbox(docker_rig, services_image):
    rig = docker_rig
    too_early = "sh -c 'echo Ready; sleep 1; exec redis-server --dir /tmp'"
    cache = Service("cache", services_image, command=too_early, ready="Ready")
    ping = "s = socket.create_connection(('cache', 6379)); s.send(b'PING\\r\\n'); print(s.recv(9).decode())"
    with rig.start(rig.spec(FILES, services=[cache])) as sandbox:
        assert rig.says(sandbox, f'python -c "import socket; {ping}"') == "+PONG"
        [service] = [each for each in containers(rig) if each["Image"] == services_image]
        assert service["HostConfig"]["NetworkMode"] == f"container:{sandbox.container_id}"
    broken = replace(cache, command="sh -c 'echo no config; exit 1'")
    with pytest.raises(RecipeError, match=r"service cache ended.*no config"):
        rig.start(rig.spec(FILES, services=[broken]))
    rig.backend.shutdown()
    assert containers(rig) == []


def test_a_dockerfile_gives_the_image_and_an_empty_folder_leaves_it_as_it_is(docker_rig):
    rig = docker_rig
    dockerfile = (
        f"FROM {rig.image}\nENV RIG={rig.salt['RIG']} OWN=1\nWORKDIR /srv\nCOPY given .\nUSER nobody\n"
    )
    spec = rig.spec({}, {"context": rig.tree({"given": "text "})}, dockerfile=dockerfile, folder="")
    sandbox = rig.start(spec)
    assert (sandbox.folder, rig.says(sandbox, "cat given; echo $OWN $(id -un)")) == ("/srv", "text 1 nobody")
    assert rig.says(sandbox, "id -un", user="root") == "root"
    with pytest.raises(RecipeError, match=r"Dockerfile did not build.*exit 3"):
        rig.snapshot(rig.spec({}, dockerfile=f"FROM {rig.image}\nRUN exit 3\n"))


def test_an_images_own_checkout_gives_way_to_the_tree(docker_rig):
    rig = docker_rig
    commit = "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm Later"
    made = f"RUN echo {rig.salt['RIG']} > later.py && {commit} && touch built.so"
    sandbox = rig.start(
        rig.spec(FILES, dockerfile=f"FROM {rig.image}\nWORKDIR /testbed\n{made}", folder="/testbed")
    )
    assert rig.says(sandbox, "ls; git log --all --format=%s").split() == ["a.txt", "built.so", "Start"]


def test_a_registry_that_cannot_be_reached_is_not_the_recipes_fault(docker_rig, absent_image):
    with pytest.raises(NetworkError, match=r"could not be pulled.*GOLDRUN_DEFAULT_IMAGE"):
        docker_rig.snapshot(docker_rig.spec(FILES, image=absent_image))


def test_a_killed_workers_container_stops_and_only_it_is_swept(docker_rig, tmp_path):
    rig = docker_rig
    spec = rig.spec(FILES)
    mine, reference = rig.start(spec), rig.snapshot(spec).reference
    api = rig.backend.client.api
    strangers = api.create_container(reference, "true", network_disabled=True)["Id"]
    worker = f"""
import os, pathlib
from evaluations.recipes.recipe import Recipe
from evaluations.sandbox import SandboxSpec
from workers.sandboxes.docker_backend import DockerBackend
backend = DockerBackend(pathlib.Path({str(tmp_path / "home")!r}))
sandbox = backend.launch({reference!r}, SandboxSpec(Recipe(), ""))
print(sandbox.container_id, flush=True)
os.kill(os.getpid(), 9)
"""
    try:
        orphan = subprocess.run(
            [sys.executable, "-c", worker], cwd=ROOT, capture_output=True, text=True
        ).stdout
        api.wait(orphan.strip(), timeout=60)
        rig.backend.spares.settle()
        rig.backend.sweep()
        assert {each["Id"] for each in containers(rig)} == {mine.container_id, strangers}
    finally:
        api.remove_container(strangers)


def test_a_run_in_a_spare_asks_the_engine_for_nothing_but_its_exit_code(docker_rig):
    rig = docker_rig
    spec = rig.spec(FILES)
    snapshot = rig.snapshot(spec)
    rig.backend.prepare(spec, rig.mirror, rig.steps)
    rig.backend.spares.settle()
    waited_for = []

    def note(response, **options):
        if current_thread() is main_thread():
            waited_for.append(urlsplit(response.url).path.split("/")[2])

    rig.backend.client.api.hooks["response"].append(note)
    with rig.backend.start(snapshot, spec) as sandbox:
        rig.ship(sandbox, snapshot.tree, rig.tree({"a.txt": "b"}))
        assert rig.run(sandbox, "cp a.txt report; exit 1")[0].code == 1
        assert [file.read() for _, file in sandbox.get([f"{sandbox.folder}/report"], 10)] == [b"b"]
    assert set(waited_for) - {"_ping"} == {"exec"}  # A command of over half a second brings a ping.


def test_a_kept_sandbox_outlives_its_run_and_the_sweep(docker_rig):
    rig = docker_rig
    spec = rig.spec(FILES)
    with rig.backend.start(rig.snapshot(spec), spec, keep=True) as sandbox:
        assert str(sandbox).startswith("docker exec")
    rig.backend.shutdown()
    rig.backend.sweep()
    try:
        assert [each["State"] for each in containers(rig)] == ["running"]
    finally:
        rig.backend.client.api.remove_container(sandbox.container_id, force=True)


def test_a_change_to_one_cpp_file_compiles_that_file_alone(docker_rig, languages_image):
    rig = docker_rig
    files = {
        "CMakeLists.txt": "project(p CXX)\nadd_executable(p main.cpp n.cpp)\n",
        "main.cpp": "int n(); int main() { return n(); }\n",
        "n.cpp": "int n() { return 1; }\n",
    }
    build = "cmake -B build && cmake --build build"
    spec = rig.spec(files, image=languages_image, suites=[Suite("", "build/p", build=[build])])
    sandbox = rig.start(spec, files | {"n.cpp": "int n() { return 2; }\n"})
    assert re.findall(r"Building CXX object \S+/(\w+)\.cpp", rig.says(sandbox, build)) == ["n"]
    assert rig.run(sandbox, "build/p")[0].code == 2
