import pytest

from evaluations.errors import InputError
from workers.sandboxes import choose_backend


@pytest.fixture
def no_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    monkeypatch.delenv("GOLDRUN_SANDBOX", raising=False)


def test_with_no_engine_only_the_sample_runs_on_the_host_unasked(no_engine, monkeypatch, tmp_path):
    assert choose_backend(home=tmp_path, bundled=True).name == "local"
    with pytest.raises(InputError, match=r"No Docker engine answers.*GOLDRUN_SANDBOX=local"):
        choose_backend(home=tmp_path, bundled=False)
    monkeypatch.setenv("GOLDRUN_SANDBOX", "Local")
    assert choose_backend(home=tmp_path, bundled=False).name == "local"


@pytest.mark.parametrize(("value", "message"), [("docker", "No Docker engine"), ("podman", "must be one of")])
def test_a_named_sandbox_has_no_fallback(no_engine, monkeypatch, tmp_path, value, message):
    monkeypatch.setenv("GOLDRUN_SANDBOX", value)
    with pytest.raises(InputError, match=message):
        choose_backend(home=tmp_path, bundled=True)


@pytest.mark.docker
def test_the_sample_does_without_a_default_image(docker_image, absent_image, monkeypatch, tmp_path):
    monkeypatch.delenv("GOLDRUN_SANDBOX", raising=False)
    monkeypatch.setenv("GOLDRUN_DEFAULT_IMAGE", docker_image)
    assert choose_backend(home=tmp_path, bundled=True).name == "docker"
    monkeypatch.setenv("GOLDRUN_DEFAULT_IMAGE", absent_image)
    assert choose_backend(home=tmp_path, bundled=True).name == "local"
    assert choose_backend(home=tmp_path, bundled=False).name == "docker"
