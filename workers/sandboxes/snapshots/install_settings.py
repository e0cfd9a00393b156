"""What installs are given to reach package indexes, and how secrets stay out of logs."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from evaluations.configuration import configured, variable, variables
from evaluations.errors import RecipeError
from evaluations.recipes.recipe import Recipe
from evaluations.sandbox import Sink

CA_VARIABLES = (
    "CARGO_HTTP_CAINFO",
    "CONDA_SSL_VERIFY",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_FILE",
)
MASK = b"***"
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|AUTH|CREDENTIAL|(^|_)KEY", re.IGNORECASE)
_URL_LOGIN = re.compile(r"://([^/@\s]+)@")


def install_network() -> str:
    return configured().install_network


def ca_bundle() -> bytes:
    """The public authorities and those of GOLDRUN_CA_BUNDLE, or nothing where that is not set."""
    path = configured().ca_bundle
    if not path:
        return b""
    import certifi

    try:
        return Path(certifi.where()).read_bytes() + b"\n" + Path(path).expanduser().read_bytes()
    except OSError as error:
        raise RecipeError(
            f"GOLDRUN_CA_BUNDLE names {path}, which cannot be read: {error.strerror}."
        ) from error


def passed_variables() -> dict[str, str]:
    """The worker's variables that GOLDRUN_INSTALL_ENV names. Those that are not set are left out."""
    present = variables()
    return {name: present[name] for name in configured().install_env if name in present}


def public_variables() -> dict[str, str]:
    """The passed variables that hold no login, for installs that a submission controls."""
    return {name: value for name, value in passed_variables().items() if not _secrets_in(name, value)}


def install_variables(recipe: Recipe) -> dict[str, str]:
    if missing := [name for name in recipe.secrets if not variable(name)]:
        raise RecipeError(f"The recipe needs {', '.join(missing)} set in the worker's environment.")
    return passed_variables() | {name: variable(name) for name in recipe.secrets}


def secret_values(recipe: Recipe) -> list[bytes]:
    """Longest first, so that one that contains another is masked whole."""
    values = {variable(name).strip() for name in recipe.secrets}
    for name, value in install_variables(recipe).items():
        values.update(_secrets_in(name, value))
    return sorted((os.fsencode(value) for value in values if value), key=len, reverse=True)


def _secrets_in(name: str, value: str) -> list[str]:
    passwords = [login.rpartition(":")[2] for login in _URL_LOGIN.findall(value)]
    return [*passwords, *map(unquote, passwords), *([value] if _SECRET_NAME.search(name) else [])]


class Masked:
    """A sink that hides secrets, also one that arrives in two pieces. `flush` passes on what it held back."""

    def __init__(self, output: Sink, secrets: Iterable[bytes]) -> None:
        self._output = output
        self._secrets = list(secrets)
        self._held = b""

    def __call__(self, chunk: bytes) -> None:
        text = self._held + chunk
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        begun = [n for s in self._secrets for n in range(1, len(s)) if text.endswith(s[:n])]
        cut = len(text) - max(begun, default=0)
        self._held = text[cut:]
        self._output(text[:cut])

    def flush(self) -> None:
        self._output(self._held)
        self._held = b""
