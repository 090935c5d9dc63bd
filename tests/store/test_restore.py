"""`epviewer restore`, on files that are damaged as disks and people damage them."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from PySide6.QtWidgets import QFileDialog, QMessageBox

from epviewer.records.labels import Label, Shape
from epviewer.records.project import PhotoEntry
from epviewer.store.backups import backup_folder, list_backups
from epviewer.store.edits import Edit, RecordChange, additions_of, removals_of
from epviewer.store.photo_files import scan_photos
from epviewer.store.project import Project
from tests.support.gui_driver import stored_records, wait_until
from tests.support.paths import RELEASED_PROJECTS
from tests.support.projects import begin, content, content_at, files_in, triangle

PAGE_SIZE = 4096


class EditedProject:
    """A project in which there has been work since its last backup."""

    def __init__(self, folder):
        self.path = folder / "labels.epv"
        self.out = folder / "new.epv"
        with begin(folder) as project:
            entry = project.records(PhotoEntry, path="a2.png")[0]
            shapes = additions_of(map(triangle, range(300)))
            project.commit(
                Edit("Import", [*shapes, RecordChange(entry, replace(entry, done=True))])
            )
            self.backed_up = content(project)
        with Project.open(self.path) as project:
            project.database.backups = None
            project.commit(Edit("Delete", removals_of([triangle(3), triangle(150)])))
            project.commit(
                Edit("Lock", [RecordChange(triangle(5), replace(triangle(5), locked=True))])
            )
            project.commit(Edit("Draw", additions_of([triangle(999, "a10.png", "glass")])))
            project.commit(
                Edit("Rename", [RecordChange(Label("plate"), Label("dish", synonyms=("plate",)))])
            )
            self.latest = content(project)
        with closing(sqlite3.connect(self.path)) as connection:
            self.root_pages = dict(connection.execute("SELECT name, rootpage FROM sqlite_master"))

    def overwrite(self, start, new):
        with self.path.open("r+b") as file:
            file.seek(start)
            file.write(new)

    def zero_root(self, *tables):
        for table in tables:
            self.overwrite((self.root_pages[table] - 1) * PAGE_SIZE, bytes(PAGE_SIZE))

    def zero_shape(self, number):
        """The page that has its row."""
        start = self.path.read_bytes().index(f"s{number}a2.png".encode())
        self.overwrite(start // PAGE_SIZE * PAGE_SIZE, bytes(PAGE_SIZE))


@pytest.fixture
def edited(folder):
    return EditedProject(folder)


@pytest.fixture
def restore(edited, epviewer):
    """Runs the command, and gives the new project's content and what was said."""

    def run():
        before = files_in(edited.path.parent)
        code, lines = epviewer("restore", edited.path, "--out", edited.out)
        assert code == 0
        assert before.items() <= files_in(edited.path.parent).items()
        assert epviewer("check", edited.out)[0] == 0
        return content_at(edited.out), "\n".join(lines)

    return run


@pytest.mark.parametrize("has_backup", [True, False])
@pytest.mark.parametrize("size", [0, 100, PAGE_SIZE])
def test_a_lost_header_loses_nothing(edited, restore, size, has_backup):
    edited.overwrite(0, bytes(size))
    if not has_backup:
        shutil.rmtree(backup_folder(edited.path))
    assert restore()[0] == edited.latest


def test_the_rows_under_a_lost_root_are_found_without_a_backup(edited, restore):
    edited.zero_root("shapes", "step_parts")
    shutil.rmtree(backup_folder(edited.path))
    assert restore()[0] == edited.latest


def test_lost_rows_come_from_the_backup_and_the_history(edited, restore, epviewer):
    edited.zero_shape(5)
    edited.zero_root("photos", "labels")
    code, (line,) = epviewer("check", edited.path)
    assert (code, f"epviewer restore {edited.path}" in line) == (1, True)
    records, messages = restore()
    assert records == edited.latest
    assert "none is missing" in messages
    assert epviewer("undo", edited.out, "--step", 3)[0] == 0
    assert len(stored_records(edited.out)) == 301


def test_with_no_history_what_was_deleted_stays_deleted_with_a_warning(edited, restore):
    edited.zero_shape(5)
    edited.zero_root("steps", "renames")
    records, messages = restore()
    assert records[Shape] == [replace(shape, locked=False) for shape in edited.latest[Shape]]
    assert "changes to shapes after" in messages


def test_a_photo_that_has_lost_shapes_is_named_and_no_longer_done(edited, restore):
    edited.zero_shape(5)
    edited.zero_root("steps")
    shutil.rmtree(backup_folder(edited.path))
    records, messages = restore()
    lost = len(edited.latest[Shape]) - len(records[Shape])
    assert f"a2.png: {lost} shapes are missing, so it is no longer done" in messages
    assert not any(entry.done for entry in records[PhotoEntry])


def test_a_done_photo_that_may_have_lost_its_shapes_is_no_longer_done(edited, restore):
    edited.zero_root("steps", "shapes_by_photo")
    for number in range(300):
        if f"s{number}a2.png".encode() in edited.path.read_bytes():
            edited.zero_shape(number)
    shutil.rmtree(backup_folder(edited.path))
    assert "so it is no longer done" in restore()[1]


def test_a_backup_s_shapes_follow_a_photo_that_has_moved_since(edited, restore, folder):
    (folder / "a2.png").rename(folder / "b2.png")
    with Project.open(edited.path) as project:
        project.database.backups = None
        scan_photos(project).write_to(project)
    edited.zero_root("steps", "renames")
    start = edited.path.read_bytes().index(b"s100b2.png")
    edited.overwrite(start // PAGE_SIZE * PAGE_SIZE, bytes(PAGE_SIZE))
    assert triangle(100, "b2.png", "dish") in restore()[0][Shape]


@pytest.mark.parametrize("fate", ["emptied", "text", "database", "deleted"])
def test_a_file_that_is_gone_comes_from_its_backup(edited, restore, epviewer, fate):
    edited.path.unlink()
    if fate == "database":
        with closing(sqlite3.connect(edited.path)) as connection:
            connection.execute("CREATE TABLE photos (name)")
    elif fate != "deleted":
        edited.path.write_text("notes " * 5000 if fate == "text" else "")
    assert "epviewer restore" in epviewer("history", edited.path)[1][0]
    records, messages = restore()
    assert records == edited.backed_up
    assert "whatever was done after that is missing" in messages


@pytest.mark.slow
def test_no_damage_loses_a_shape_that_a_backup_has_or_makes_one_up(edited, restore, rng):
    intact_bytes = edited.path.read_bytes()
    wanted = {shape.id for shape in edited.latest[Shape]} - {"s999"}
    for trial in range(16):
        start = int(rng.integers(len(intact_bytes) // 512)) * 512
        if trial % 2:
            edited.path.write_bytes(intact_bytes[:start])
        else:
            edited.path.write_bytes(intact_bytes)
            edited.overwrite(start, rng.bytes(int(rng.choice([512, PAGE_SIZE, 8 * PAGE_SIZE]))))
        restored_ids = {shape.id for shape in restore()[0][Shape]}
        assert wanted <= restored_ids <= {*wanted, "s3", "s150", "s999"}
        edited.out.unlink()


def test_a_damaged_backup_is_filled_in_from_an_older_one(edited, restore):
    with Project.open(edited.path) as project:
        project.commit(Edit("Add", additions_of([Label("cup")])))
    newest = list_backups(edited.path)[0].file
    edited.zero_shape(100)
    edited.path.replace(newest)
    assert restore()[0][Shape] == edited.latest[Shape]


def test_a_backup_can_be_gone_back_to_from_another_folder(edited, epviewer, tmp_path):
    out = tmp_path / "elsewhere/back.epv"
    assert epviewer("restore", list_backups(edited.path)[0].file, "--out", out)[0] == 0
    assert [shape.photo for shape in stored_records(out)] == ["../photos/a2.png"] * 300
    assert epviewer("check", out)[0] == 0


def test_a_project_of_format_1_is_restored_with_its_run(tmp_path, epviewer):
    projects = shutil.copytree(RELEASED_PROJECTS, tmp_path / "projects")
    path = projects / "format-1.epv"
    records = content_at(path)
    path.write_bytes(bytes(PAGE_SIZE) + path.read_bytes()[PAGE_SIZE:])
    assert epviewer("restore", path, "--out", projects / "new.epv")[0] == 0
    assert content_at(projects / "new.epv") == records


def test_restore_replaces_nothing_and_makes_nothing_out_of_nothing(edited, epviewer, folder):
    (folder / "notes.epv").write_text("notes")
    before = files_in(folder)
    for source, out, why in [
        ("labels.epv", "labels.epv", "already"),
        ("labels.epv", "notes.epv", "already"),
        ("labels.epv", "new.json", "must end in .epv"),
        ("notes.epv", "new.epv", "no backup"),
        ("absent.epv", "new.epv", "no such project"),
    ]:
        code, (line,) = epviewer("restore", folder / source, "--out", folder / out)
        assert (code, why in line) == (1, True)
    assert files_in(folder) == before


@pytest.mark.parametrize("fate", ["header", "photos", "deleted"])
def test_the_window_offers_to_restore(edited, new_user, folder, monkeypatch, fate):
    if fate == "header":
        edited.overwrite(0, bytes(100))
    elif fate == "photos":
        edited.zero_root("photos")
    else:
        edited.path.unlink()
    user = new_user(folder)
    assert user.window.banner.restore_button.isVisible()
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *given, **_: (given[2], ""))
    user.window.banner.restore_button.click()
    wait_until(lambda: user.window.findChild(QMessageBox))
    user.wait()
    assert "labels-restored.epv: restored" in user.window.findChild(QMessageBox).text()
    assert (user.editor.project.path.name, user.banner) == ("labels-restored.epv", "")
    assert sum(user.editor.photo_index.totals.shape_counts.values()) >= 299
