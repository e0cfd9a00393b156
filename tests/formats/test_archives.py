import io
import tarfile
import zipfile

import pytest

from evaluations.errors import InputError, LimitError
from evaluations.formats.files.archives import unpack
from evaluations.formats.sources import open_source, read_folder
from evaluations.trees.files import File


def make_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def make_tar(path, *members):
    """Each member is a name, and either bytes or the `TarInfo` fields of something else."""
    with tarfile.open(path, "w:gz") as archive:
        for name, content in members:
            info = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                info.size, info.mode = len(content), 0o755
                archive.addfile(info, io.BytesIO(content))
            else:
                for key, value in content.items():
                    setattr(info, key, value)
                archive.addfile(info)
    return path


def link(target):
    return {"type": tarfile.SYMTYPE, "linkname": target}


def files_in(path):
    with open_source(path) as source:
        return read_folder(source.path)


def test_only_a_wrapper_of_the_archives_own_name_is_taken_off(tmp_path):
    wrapped = make_zip(tmp_path / "work.zip", {"work/a.py": "a", "__MACOSX/work/._a.py": "", ".DS_Store": ""})
    assert files_in(wrapped) == {"a.py": File(b"a")}
    assert files_in(make_zip(tmp_path / "other.zip", {"src\\a.py": "a"})) == {"src/a.py": File(b"a")}


def test_modes_and_inner_links_survive(tmp_path):
    archive = make_tar(tmp_path / "a.tgz", ("./run", b"x"), ("bin/go", link("../run")), (".git/HEAD", b""))
    assert files_in(archive) == {"run": File(b"x", 0o100755), "bin/go": File(b"../run", 0o120000)}


@pytest.mark.parametrize("name", ["../out", "a/../../out", "..\\out", "{folder}/out"])
def test_a_path_that_leaves_the_archive_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="leaves the archive"):
        files_in(make_zip(tmp_path / "a.zip", {name.format(folder=tmp_path): "x"}))
    assert not (tmp_path / "out").exists()


def test_nothing_is_read_or_written_through_a_link(tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    for members in (
        [("a", link(str(outside)))],
        [("a", link(str(outside))), ("a/file", b"x")],
        [("a", link(str(outside))), ("a/b", link("x"))],
        [("d/up", link("..")), ("out", link("d/up/.."))],
    ):
        with pytest.raises(InputError):
            files_in(make_tar(tmp_path / "links.tgz", *members))
    assert list(outside.iterdir()) == []


def test_what_is_no_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="neither a file nor a folder"):
        files_in(make_tar(tmp_path / "a.tgz", ("pipe", {"type": tarfile.FIFOTYPE})))


def test_unpacking_stops_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("GOLDRUN_MAX_DATASET_MB", "1")
    with pytest.raises(LimitError, match=r"a\.zip, unpacked"):
        files_in(make_zip(tmp_path / "a.zip", {"a": bytes(600_000), "b": bytes(600_000)}))


def test_a_file_that_says_it_is_too_large_is_refused_unwritten(tmp_path, monkeypatch):
    monkeypatch.setenv("GOLDRUN_MAX_DATASET_MB", "1")
    with pytest.raises(LimitError):
        unpack(make_zip(tmp_path / "a.zip", {"a": bytes(3_000_000)}), tmp_path / "out", "a.zip")
    assert not (tmp_path / "out" / "a").exists()


def test_an_archive_that_was_cut_short_says_so(tmp_path):
    archive = make_zip(tmp_path / "a.zip", {"a": "x" * 100})
    archive.write_bytes(archive.read_bytes()[:-30])
    with pytest.raises(InputError, match=r"a\.zip is damaged or cut short"):
        files_in(archive)
