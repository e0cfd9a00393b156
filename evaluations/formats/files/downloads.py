"""Brings datasets from a URL or from the Hugging Face hub into a folder."""

import re
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from evaluations.errors import InputError
from evaluations.formats.files.rows import ROW_SUFFIXES, suffix_of
from evaluations.limits import MB, check_size

HUB_PREFIX = "hf:"
HUB_NAME = re.compile(r"(?:hf:)?(?P<repo>\w[\w.-]*/\w[\w.-]*)(?::(?P<split>\w[\w.-]*))?", re.ASCII)
DEFAULT_SPLIT = "test"
SPLITS = ("train", "dev", "validation", "test")
TIMEOUT_SECONDS = 60


def is_url(location: str) -> bool:
    return location.lower().startswith(("https://", "http://"))


def is_hub_name(location: str) -> bool:
    """Whether it is "owner/name" or "owner/name:split", and not a mistyped path."""
    found = HUB_NAME.fullmatch(location)
    if found is None or location.startswith(HUB_PREFIX):
        return found is not None
    looks_like_file = suffix_of(location) in (*ROW_SUFFIXES, ".zip", ".tar", ".tgz")
    return not looks_like_file and not Path(location).parent.exists()


def download_url(url: str, folder: Path) -> Path:
    import requests

    try:
        address = urlsplit(url)
    except ValueError as error:
        raise InputError(f"That is not a valid URL: {error}.") from error
    shown = f"{address.hostname}{address.path}"  # Without the password or signed query that it may hold.
    path = folder / (PurePosixPath(unquote(address.path)).name.strip(".") or "download")
    try:
        with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response, path.open("wb") as out:
            if not response.ok:
                raise InputError(f"{shown} answered {response.status_code} {response.reason}.")
            for chunk in response.iter_content(MB):
                out.write(chunk)
                check_size(shown, out.tell(), "dataset_mb")
    except requests.RequestException as error:
        raise InputError(f"{shown} could not be downloaded ({type(error).__name__}).") from error
    return path


def download_dataset(location: str, folder: Path) -> list[Path]:
    """The data files of one split. The client reads HF_TOKEN and HF_ENDPOINT itself."""
    found = HUB_NAME.fullmatch(location)
    if found is None:
        raise InputError(f"{location!r} is not a hub dataset's name, which looks like owner/name.")
    repo = found["repo"]
    try:
        import huggingface_hub
    except ImportError as error:
        raise InputError(
            f"There is no file {repo}, and reading it from the hub needs `pip install 'goldrun[hub]'`."
        ) from error
    hub = huggingface_hub.HfApi()
    try:
        dataset = hub.dataset_info(repo, files_metadata=True, timeout=TIMEOUT_SECONDS)
        sizes = {file.rfilename: file.size or 0 for file in dataset.siblings or []}
        names = _split_files(repo, sorted(sizes), found["split"])
        check_size(repo, sum(sizes[name] for name in names), "dataset_mb")
        return [
            Path(hub.hf_hub_download(repo, name, repo_type="dataset", revision=dataset.sha, local_dir=folder))
            for name in names
        ]
    except InputError:
        raise
    except Exception as error:  # The client raises its HTTP library's errors, and that differs by version.
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"it answered {status}" if status else type(error).__name__
        raise InputError(
            f"{repo} is no file here, and the hub did not give a dataset of that name ({cause}). "
            "Check the name, and set HF_TOKEN if it is private or gated."
        ) from error


def _split_files(repo: str, names: list[str], split: str | None) -> list[str]:
    def of_split(name: str, wanted: str) -> bool:
        return re.search(rf"(^|[/_.-]){re.escape(wanted)}[/_.-]", name) is not None

    data = [name for name in names if suffix_of(name) in ROW_SUFFIXES and "dataset_info" not in name]
    data = [name for name in data if name.endswith(".parquet")] or data
    if not data:
        raise InputError(f"The dataset {repo} has no Parquet, JSON or CSV file.")
    if chosen := [name for name in data if of_split(name, split or DEFAULT_SPLIT)]:
        return chosen
    splits = [known for known in SPLITS if any(of_split(name, known) for name in data)]
    if split or len(splits) > 1:
        raise InputError(
            f"The dataset {repo} has no split {split or DEFAULT_SPLIT!r}. "
            f"Name one as {repo}:SPLIT. Its files are {', '.join(data[:8])}."
        )
    return data
