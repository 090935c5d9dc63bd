"""Backups, and the upgrade of a project's format."""

import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from epviewer.records.labels import Label
from epviewer.records.project import PhotoEntry
from epviewer.store import backups, format_versions
from epviewer.store.backups import back_up, backup_folder, list_backups
from epviewer.store.connections import DamagedProjectError
from epviewer.store.edits import Edit, additions_of
from epviewer.store.photo_files import scan_photos
from epviewer.store.project import Project
from epviewer.util.errors import UserError
from tests.support.gui_driver import stored_records, wait_until
from tests.support.paths import RELEASED_PROJECTS
from tests.support.projects import begin, content, content_at, files_in, triangle

ADD_A_LABEL = Edit("Add", additions_of([Label("cup", position=9)]))


@pytest.fixture
def old_project(tmp_path):
    """A project of format 1."""
    return shutil.copytree(RELEASED_PROJECTS, tmp_path / "projects") / "format-1.epv"


def run_sql(path, query):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(query).fetchall()


def format_of(path):
    return run_sql(path, "SELECT version_num FROM alembic_version")[0][0]


def test_an_old_project_is_upgraded_only_at_its_first_write_after_a_backup(old_project, epviewer):
    before = files_in(old_project.parent)
    assert epviewer("check", old_project)[0] == epviewer("history", old_project)[0] == 0
    with Project.open(old_project) as project:
        records = content(project)
        assert files_in(old_project.parent) == before
        project.commit(ADD_A_LABEL)
    assert epviewer("undo", old_project)[0] == 0
    assert (format_of(old_project), content_at(old_project)) == (
        format_versions.FORMAT_VERSION,
        records,
    )

    for _ in range(backups.RETAINED_BACKUPS + 1):
        back_up(old_project)
    (retained,) = [backup for backup in list_backups(old_project) if not backup.is_routine]
    assert (format_of(retained.file), content_at(retained.file)) == ("1", records)


def test_the_upgrade_has_focal_lengths_read_again(old_project):
    run_sql(old_project, "UPDATE photos SET focal = 5000")
    run_sql(
        old_project,
        f"UPDATE photos SET modified = {(old_project.parent / 'table.png').stat().st_mtime_ns}",
    )
    shapes = stored_records(old_project)
    with Project.open(old_project) as project:
        scan_photos(project).write_to(project)
    (entry,) = stored_records(old_project, PhotoEntry)
    assert (entry.focal, entry.split, entry.done) == (None, "val", True)
    assert stored_records(old_project) == shapes


def test_an_upgrade_that_fails_half_way_changes_nothing(old_project, monkeypatch):
    migrate = format_versions._migrate

    def migrate_and_fail(*arguments):
        migrate(*arguments)
        raise sqlite3.OperationalError("the power is off")

    before = old_project.read_bytes()
    with Project.open(old_project) as project:
        with monkeypatch.context() as patch:
            patch.setattr(format_versions, "_migrate", migrate_and_fail)
            with pytest.raises(UserError, match="power"):
                project.commit(ADD_A_LABEL)
        assert old_project.read_bytes() == before
        project.commit(ADD_A_LABEL)
    assert len(stored_records(old_project, Label)) == 3


def test_programs_that_upgrade_at_once_all_write(old_project):
    def add_label(number):
        with projects[number] as project:
            project.commit(Edit("Add", additions_of([Label(f"label {number}")])))

    projects = [Project.open(old_project) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_label, range(4)))
    assert len(stored_records(old_project, Label)) == 6
    assert sum(not backup.is_routine for backup in list_backups(old_project)) == 1


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="it tests POSIX's locks")
def test_opening_a_project_again_keeps_the_process_s_lock(folder):
    take_lock = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 0).execute('BEGIN IMMEDIATE')"
    with begin(folder) as project, project.database.transaction(writing=True):
        assert len(stored_records(folder, Label)) == 2
        back_up(project.path)
        other = subprocess.run([sys.executable, "-c", take_lock, project.path], capture_output=True)
    assert b"database is locked" in other.stderr


def test_the_window_backs_up_at_the_first_edit_then_now_and_then_and_on_closing(
    user, folder, monkeypatch
):
    def shapes_in_newest():
        return [
            len(stored_records(backup.file)) for backup in list_backups(folder / "labels.epv")[:1]
        ]

    user.box(10, 10, 90, 90)
    wait_until(lambda: shapes_in_newest() == [1])
    user.box(20, 20, 90, 90)
    user.editor.poll()
    user.editor.project.database.backups.wait()
    assert shapes_in_newest() == [1]

    now = backups.monotonic()
    monkeypatch.setattr(backups, "monotonic", lambda: now + backups.BACKUP_INTERVAL_SECONDS)
    wait_until(lambda: shapes_in_newest() == [2])
    user.box(30, 30, 90, 90)
    user.keys("F5")
    assert len(user.editor.photo_index.names) == 3
    user.window.close()
    assert shapes_in_newest() == [3]


def test_the_newest_backups_are_kept_and_the_last_of_some_days(folder):
    with begin(folder) as project:
        path = project.path
    (first,) = list_backups(path)
    noon = datetime.now().replace(hour=12).astimezone(UTC)
    for days in range(1, 9):
        for minutes in (1, 2):
            created = noon - timedelta(days=days, minutes=minutes)
            name = f"{created:%Y%m%d-%H%M%S-%f}-{first.series}.backup"
            shutil.copy(first.file, backup_folder(path) / name)
    for _ in range(4):
        back_up(path)
    assert len(list_backups(path)) == backups.RETAINED_BACKUPS + backups.RETAINED_BACKUP_DAYS - 1


def test_neither_a_damaged_file_nor_a_new_project_displaces_good_backups(folder):
    with begin(folder) as project:
        project.commit(Edit("Import", additions_of(map(triangle, range(500)))))
    path = project.path
    good = list_backups(path)
    path.write_bytes(path.read_bytes()[:-40960].ljust(path.stat().st_size, b"\0"))
    with pytest.raises(DamagedProjectError, match="epviewer restore"):
        back_up(path)
    assert {backup.file for backup in good} == set(backup_folder(path).iterdir())

    path.unlink()
    with begin(folder):
        for _ in range(backups.RETAINED_BACKUPS + 1):
            back_up(path)
    assert set(good) < set(list_backups(path))


def test_a_backup_that_fails_is_reported_and_costs_no_edit(user, folder):
    backup_folder(folder / "labels.epv").write_text("in the way")
    user.box(10, 10, 90, 90)
    wait_until(lambda: "cannot back it up" in user.banner)
    assert (len(stored_records(folder)), user.editor.edit_history.unsaved_count) == (1, 0)
