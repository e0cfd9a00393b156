"""The engine and the images that .ci/run sets up."""

import socket
from functools import cache

import pytest

from tests.support.needs import missing

PYTHON_IMAGE = "goldrun-test/python:1"
LANGUAGES_IMAGE = "goldrun-test/languages:1"
SERVICES_IMAGE = "goldrun-test/services:2"


@cache
def _problem(image):
    from evaluations.errors import PlatformError
    from workers.sandboxes.docker.engine import connect
    from workers.sandboxes.docker.images import inspect_image

    try:
        client = connect()
    except PlatformError:
        return "a Docker engine"
    try:
        return "" if inspect_image(client.api, image) else f"the image {image}, which .ci/images builds"
    finally:
        client.close()


def need_image(image):
    if problem := _problem(image):
        missing(problem)
    return image


@pytest.fixture(scope="session")
def docker_image():
    """Debian with Python, pip, git and bash."""
    return need_image(PYTHON_IMAGE)


@pytest.fixture(scope="session")
def languages_image():
    """The same with node, npm, g++, make, cmake, a JDK, Maven with JUnit 5, and rustc."""
    return need_image(LANGUAGES_IMAGE)


@pytest.fixture(scope="session")
def services_image():
    """The first with PostgreSQL and Redis."""
    return need_image(SERVICES_IMAGE)


@pytest.fixture
def absent_image():
    """An image whose registry is a port of our own that takes no connections."""
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{deaf.getsockname()[1]}/absent:1"


@pytest.fixture(scope="session", autouse=True)
def _no_sandbox_is_left():
    yield
    from workers.sandboxes import shutdown_backends

    shutdown_backends()
