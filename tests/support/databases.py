"""Marks the tests that use a database, which CI runs again on PostgreSQL and Redis."""

import os
import secrets
from urllib.parse import urlsplit

import psycopg
import pytest

from tests.support.needs import missing


def pytest_configure(config):
    config.addinivalue_line("markers", "database: uses the database (set by itself)")


def pytest_itemcollected(item):
    if item.get_closest_marker("django_db") or {"db", "transactional_db", "live_server"} & set(
        item.fixturenames
    ):
        item.add_marker("database")


@pytest.fixture
def postgres_url():
    """An empty database on the server that TEST_POSTGRES_URL names."""
    server = os.environ.get("TEST_POSTGRES_URL") or missing("TEST_POSTGRES_URL names no PostgreSQL server")
    name = f"test_goldrun_{secrets.token_hex(6)}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield urlsplit(server)._replace(path=f"/{name}").geturl()
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
