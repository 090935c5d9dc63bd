import stat
import zipfile

import pytest

from epviewer.formats.labels.reading import archives
from epviewer.util.errors import UserError
from epviewer.util.progress import ignore_progress
from tests.support.label_reading import ROW, read_source


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def unpack(source):
    return archives.unpack_archive(source, source.parent / "scratch", ignore_progress)


def files_in(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir()
    )


def test_an_archive_from_finder(tmp_path):
    placeholder = "x" * len("süd".encode())
    members = {"set/": "", f"set/{placeholder}.txt": ROW, "__MACOSX/set/._a.txt": "\0"}
    source = write_zip(tmp_path / "valid.zip", members)
    # Finder writes UTF-8 and does not set the flag that says so.
    source.write_bytes(source.read_bytes().replace(placeholder.encode(), "süd".encode()))
    folder = unpack(source)
    assert files_in(folder) == ["set/süd.txt"]
    assert read_source(folder).splits == {"süd.jpg": "val"}


def test_backslashes_are_folders_and_links_are_left_out(tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = stat.S_IFLNK << 16
    source = write_zip(tmp_path / "a.zip", {"labels\\食卓.txt": ROW, link: ".."})
    assert files_in(unpack(source)) == ["labels/食卓.txt"]


@pytest.mark.parametrize("name", ["../x.txt", "a/../../x.txt", "..\\x.txt", "C:/x.txt", "{}/x.txt"])
def test_no_member_lands_outside(tmp_path, name):
    source = write_zip(tmp_path / "a.zip", {"a.txt": ROW, name.format(tmp_path): ROW})
    with pytest.raises(UserError, match="would land outside"):
        unpack(source)
    assert files_in(tmp_path) == ["a.zip"]


@pytest.mark.parametrize(
    ("limit", "value", "reason"),
    [
        ("MAX_FILES", 1, "limit of 1 files"),
        ("MAX_UNPACKED_GIGABYTES", 0.0001, "limit of 0.0001 GB"),
        ("RATIO_EXEMPT_MEGABYTES", 0.1, "200 times its own size"),
    ],
)
def test_limits_are_checked_before_any_file_is_written(tmp_path, monkeypatch, limit, value, reason):
    monkeypatch.setattr(archives, limit, value)
    source = write_zip(tmp_path / "a.zip", {"a.txt": ROW, "b.txt": " " * 10**6})
    with pytest.raises(UserError, match=reason):
        unpack(source)
    assert files_in(tmp_path) == ["a.zip"]


@pytest.mark.parametrize(
    "damage",
    [lambda content: content[:-30], lambda content: content[:40] + b"\xff" * 4 + content[44:]],
)
def test_a_damaged_archive_is_named(tmp_path, damage):
    source = write_zip(tmp_path / "a.zip", {"a.txt": ROW * 20})
    source.write_bytes(damage(source.read_bytes()))
    with pytest.raises(UserError, match=r"a\.zip: not a ZIP file, or a damaged one"):
        unpack(source)
