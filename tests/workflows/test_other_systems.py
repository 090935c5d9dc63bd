"""What differs on Windows and macOS. Elsewhere, their documented behaviour is imitated."""

import errno
import io
import ntpath
import os
import sqlite3
import stat
import sys
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import numpy as np
import pytest

from epviewer.cli import detect_files
from epviewer.cli.shell import expand_arguments
from epviewer.formats.labels.reading.archives import unpack_archive
from epviewer.outputs.guard import OutputGuard
from epviewer.outputs.project_files import sqlite_uri
from epviewer.photos.listing import list_photo_names
from epviewer.photos.name_matching import fold_name
from epviewer.records.labels import Label, box_shape
from epviewer.store.connections import connect
from epviewer.store.edits import Edit, additions_of
from epviewer.store.project import Project
from epviewer.util import disk, system
from epviewer.util.errors import UserError
from epviewer.util.file_names import unreserved_name
from epviewer.util.files import atomic_write, common_folder
from epviewer.util.progress import ignore_progress
from epviewer.workspace.project.opening import build_photo_index
from tests.support.label_files import BOX, boxes_in, project_with, write_photo

not_on_windows = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot do this")


@pytest.fixture
def on_windows(monkeypatch):
    monkeypatch.setattr(system, "IS_WINDOWS", True)
    monkeypatch.setattr(disk, "sleep", lambda _: None)


def project_of(folder, *names, label="plate"):
    photos = {write_photo(folder / name): [box_shape(label, np.array(BOX))] for name in names}
    return project_with(folder / "labels.epv", photos, labels=[label])


# Network shares


def test_a_shares_host_is_not_the_authority_of_its_uri():
    share = SimpleNamespace(absolute=lambda: PureWindowsPath(r"\\nas\photos\a b#1.epv"))
    share_uri = sqlite_uri(share)
    assert share_uri == "file:////nas/photos/a%20b%231.epv"


@not_on_windows
def test_sqlite_takes_the_uri_of_a_share(tmp_path):
    """POSIX reads //tmp as /tmp, so a folder can stand for a host."""
    project = project_of(tmp_path, "a.jpg")
    share = SimpleNamespace(absolute=lambda: PureWindowsPath(f"/{project}"))
    with pytest.raises(sqlite3.OperationalError, match="authority"):
        sqlite3.connect(share.absolute().as_uri(), uri=True)
    with closing(connect(share)) as connection:
        assert connection.execute("SELECT path FROM photos").fetchall() == [("a.jpg",)]


def test_a_project_is_made_on_a_volume_with_no_links_and_syncs_in_full(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    with Project.open(tmp_path / "a.epv", create=True) as project:
        with project.database.transaction() as connection:
            names = ("journal_mode", "synchronous", "fullfsync")
            values = [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in names]
        assert values == ["delete", 3, 1]
    assert [file.name for file in tmp_path.iterdir()] == ["a.epv"]


def test_files_are_told_apart_on_a_drive_that_numbers_them_all_zero(tmp_path, monkeypatch):
    def stat_without_number(*arguments, **options):
        mode, _, *rest = real_stat(*arguments, **options)
        return os.stat_result((mode, 0, *rest))

    source = write_photo(tmp_path / "a.jpg")
    other = write_photo(tmp_path / "b.jpg")
    real_stat = os.stat
    monkeypatch.setattr(os, "stat", stat_without_number)
    guard = OutputGuard("test", protected=[source])
    assert guard.is_input(tmp_path / ".." / tmp_path.name / "a.jpg")
    assert not guard.is_input(other)


def test_recycle_bins_and_a_servers_thumbnails_are_no_photos(tmp_path):
    for name in ("a.jpg", "._a.jpg", "$RECYCLE.BIN/b.jpg", "@eaDir/a.jpg/small.jpg"):
        write_photo(tmp_path / name)
    assert list_photo_names(tmp_path) == ["a.jpg"]


# Durability


@not_on_windows
@pytest.mark.parametrize("has_full_sync", [True, False])
def test_on_macos_a_file_and_then_its_new_name_are_flushed(tmp_path, monkeypatch, has_full_sync):
    import fcntl

    target = tmp_path / "a.json"
    flushes = []

    def note(call, descriptor):
        kind = "folder" if stat.S_ISDIR(os.fstat(descriptor).st_mode) else "file"
        flushes.append((call, kind, target.exists()))

    def control(descriptor, command):
        if not has_full_sync:
            raise OSError(errno.ENOTSUP, "Operation not supported")
        note(command, descriptor)

    monkeypatch.setattr(system, "IS_MACOS", True)
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", "full", raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda descriptor: note("plain", descriptor))
    with atomic_write(target) as temporary:
        temporary.write_text("{}")
    call = "full" if has_full_sync else "plain"
    assert flushes == [(call, "file", False), (call, "folder", True)]


# Files that are held open


@contextmanager
def held_as_by_excel(file):
    """Others may read the file, but neither write, replace nor rename it or its folder."""
    if sys.platform == "win32":
        import _winapi

        may_read = 1
        access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
        handle = _winapi.CreateFile(str(file), access, may_read, 0, _winapi.OPEN_EXISTING, 0, 0)
        try:
            yield
        finally:
            _winapi.CloseHandle(handle)
        return

    def refusing(method, is_refused):
        def call(path, *arguments, **options):
            if is_refused(path, *arguments):
                raise PermissionError(errno.EACCES, "Access is denied")
            return method(path, *arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name, is_refused in {
            "open": lambda path, mode="r", *_: path == file and mode not in ("r", "rb"),
            "replace": lambda path, target: file in (path, target),
            "rename": lambda path, _: file.is_relative_to(path),
        }.items():
            patch.setattr(Path, name, refusing(getattr(Path, name), is_refused))
        yield


@pytest.mark.usefixtures("on_windows")
@pytest.mark.parametrize(
    ("label_format", "out", "held"),
    [("objects", "out.csv", "out.csv"), ("yolo", "out", "out/data.yaml")],
)
def test_an_export_that_excel_has_open_says_so_and_loses_nothing(
    epviewer, tmp_path, label_format, out, held
):
    project = project_of(tmp_path / "photos", "a.jpg")
    command = ("export", project, tmp_path / out, "--format", label_format)
    assert epviewer(*command)[0] == 0
    before = sorted(tmp_path.rglob("*"))
    with held_as_by_excel(tmp_path / held):
        code, lines = epviewer(*command)
    assert code == 1
    assert lines[-1].startswith(f"epviewer: {tmp_path / held}: cannot write: another program")
    assert sorted(tmp_path.rglob("*")) == before
    assert epviewer(*command)[0] == 0


@pytest.mark.usefixtures("on_windows")
def test_a_file_that_is_held_for_a_moment_is_waited_for(tmp_path, monkeypatch):
    target = tmp_path / "a.csv"
    target.write_text("old")
    held = held_as_by_excel(target)
    held.__enter__()
    monkeypatch.setattr(disk, "sleep", lambda _: held.__exit__(None, None, None))
    with atomic_write(target) as temporary:
        temporary.write_text("new")
    assert target.read_text() == "new"


def test_what_finder_leaves_in_an_empty_folder_does_not_fill_it(epviewer, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/.DS_Store").touch()
    project = project_of(tmp_path / "photos", "a.jpg")
    assert epviewer("export", project, tmp_path / "out", "--format", "voc")[0] == 0


# Names


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("CON", "CON_"),
        ("nul.tar.gz", "nul_.tar.gz"),
        ("Com1 .jpg", "Com1_ .jpg"),
        ("etc.", "etc._"),
        ("a ", "a _"),
        ("console.jpg", "console.jpg"),
        ("COM10", "COM10"),
    ],
)
def test_a_name_that_windows_reserves_is_changed(name, expected):
    assert unreserved_name(name) == expected


@pytest.mark.usefixtures("on_windows")
@pytest.mark.parametrize(
    ("out", "label_format", "problem"),
    [
        ("con.json", "coco", "keeps the name CON for a device"),
        ("aux/a.json", "coco", "keeps the name AUX for a device"),
        ("12:30.json", "coco", "allows no ':' in a name"),
        ("labels.", "yolo", "drops a dot or a space"),
    ],
)
def test_windows_refuses_an_output_that_it_would_misname(
    epviewer, tmp_path, out, label_format, problem
):
    project = project_of(tmp_path / "photos", "a.jpg")
    code, lines = epviewer("export", project, tmp_path / out, "--format", label_format)
    assert code == 1
    assert f"Windows {problem}" in lines[-1]
    assert [file.name for file in tmp_path.iterdir()] == ["photos"]


@pytest.mark.usefixtures("on_windows")
def test_windows_refuses_a_project_that_it_would_misname(tmp_path):
    with pytest.raises(UserError, match="NUL for a device"):
        Project.open(tmp_path / "nul.epv" / "a.epv", create=True)


@not_on_windows
@pytest.mark.parametrize("label_format", ["yolo", "voc", "labelme"])
def test_an_export_with_its_photos_can_be_taken_to_windows(epviewer, tmp_path, label_format):
    project = project_of(tmp_path / "photos", "CON.jpg", "CON_.jpg", "etc./CON.jpg")
    out = tmp_path / "out"
    assert epviewer("export", project, out, "--format", label_format)[0] == 0
    for path in out.rglob("*"):
        assert path.name.partition(".")[0] != "CON"
        assert not path.name.endswith(".")
    assert epviewer("import", tmp_path / "new.epv", out)[0] == 0
    assert list(boxes_in(tmp_path / "new.epv").values()) == [[("plate", *BOX)]] * 3


@pytest.mark.usefixtures("on_windows")
def test_an_archives_names_are_made_fit_for_windows(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("./aux/12:30.txt", "text")
    folder = unpack_archive(tmp_path / "a.zip", tmp_path / "scratch", ignore_progress)
    assert (folder / "aux_/12_30.txt").read_text() == "text"


def overlook_case(monkeypatch):
    """Let `stat` find a file under any spelling, as Windows' and macOS's usual volumes do."""

    def listed(path):
        if path == path.parent:
            return path
        parent = listed(path.parent)
        names = os.listdir(parent) if os.path.lexists(parent) else []  # noqa: PTH208
        return parent / {fold_name(name): name for name in names}.get(
            fold_name(path.name), path.name
        )

    def stat_of_listed(path, **options):
        try:
            return real_stat(path, **options)
        except FileNotFoundError:
            return real_stat(listed(Path(path).absolute()), **options)

    real_stat = os.stat
    monkeypatch.setattr(os, "stat", stat_of_listed)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("day/a.jpg", "day/A.JPG", "day/A.JPG"),
        ("day", "Day", "Day/a.jpg"),
    ],
)
def test_labels_follow_a_rename_that_changes_only_case(tmp_path, monkeypatch, old, new, expected):
    file = project_of(tmp_path, "day/a.jpg")
    (tmp_path / old).rename(tmp_path / "spare").rename(tmp_path / new)
    overlook_case(monkeypatch)
    with Project.open(file) as project:
        result = build_photo_index(project, ["day"], 0, ignore_progress)
    assert list(result.photo_index.filtered_names) == [expected]
    assert boxes_in(file) == {expected: [("plate", *BOX)]}


def test_photos_on_two_drives_are_named_by_their_drives(monkeypatch):
    paths = [r"C:\day\a.jpg", r"\\nas\photos\a.jpg"]
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "commonpath", ntpath.commonpath)
        root = common_folder(paths)
    names = [detect_files._name_from(root, PureWindowsPath(path)) for path in paths]
    assert names == ["C/day/a.jpg", "nas/photos/a.jpg"]


# The command line


def test_a_pattern_stands_for_its_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("day [1]/b.jpg", "day [1]/a.jpg", "day [1]/c.png", "day 1/d.jpg"):
        write_photo(tmp_path / name)
    expanded = expand_arguments(["day [1]/*.jpg", "*.gif", "--find=*"])
    assert [*map(Path, expanded)] == [
        *map(Path, ["day [1]/a.jpg", "day [1]/b.jpg", "*.gif", "--find=*"])
    ]


def test_a_command_gets_the_files_of_a_pattern(epviewer, tmp_path):
    project_of(tmp_path, "a.jpg")
    assert epviewer("export", tmp_path / "*.epv", tmp_path / "out.json")[0] == 0


@pytest.mark.usefixtures("on_windows")
def test_what_windows_shells_leave_in_an_argument_is_mended(tmp_path):
    expanded = expand_arguments(["~/photos", f'{tmp_path}"', '47"'])
    assert [*map(Path, expanded)] == [Path.home() / "photos", tmp_path, Path('47"')]


def test_output_to_a_file_is_not_held_to_a_code_page(tmp_path, monkeypatch):
    from epviewer.cli.main import main

    project = project_of(tmp_path, "a.jpg")
    with Project.open(project) as opened:
        opened.commit(Edit("Add 皿", additions_of([Label("皿")])))
    redirected = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", redirected)
    monkeypatch.setattr(sys, "argv", ["epviewer", "history", str(project)])
    with pytest.raises(SystemExit):
        main()
    assert "Add 皿".encode() in redirected.buffer.getvalue()
