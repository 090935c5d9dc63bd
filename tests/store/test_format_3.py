"""What format 3 adds, and the rows and steps that format 2 wrote without it."""

import json
import shutil
import sqlite3
import zlib
from contextlib import closing

import pytest

from epviewer.records.labels import PlaneAnnotation
from epviewer.records.project import Drafting, RejectedDraft
from epviewer.store.edits import RecordChange
from epviewer.store.history.change_encoding import decode_changes
from epviewer.store.project import Project
from tests.support.gui_driver import stored_records
from tests.support.paths import RELEASED_PROJECTS
from tests.support.projects import content_at


@pytest.fixture
def projects(tmp_path):
    return shutil.copytree(RELEASED_PROJECTS, tmp_path / "projects")


def test_a_project_of_format_3_has_its_drafting_and_its_rejection(projects, epviewer):
    path = projects / "format-3.epv"
    assert stored_records(path, Drafting) == [Drafting("table.png", "x", 0.1, 1)]
    (rejection,) = stored_records(path, RejectedDraft)
    assert (rejection.label, rejection.box) == ("plate", (40, 5, 60, 15))
    assert epviewer("undo", path)[0] == 0
    assert stored_records(path, RejectedDraft) == []
    assert [shape.score for shape in stored_records(path, id="rejected")] == [0.6]


def test_a_plane_in_a_step_of_format_2_takes_the_defaults_of_the_new_columns(projects):
    path = projects / "format-2.epv"
    with closing(sqlite3.connect(path)) as connection:
        cursor = connection.execute("SELECT * FROM planes")
        columns = [name for name, *_ in cursor.description]
        part = {"table": "planes", "columns": columns, "before": cursor.fetchall(), "after": []}
    (plane,) = stored_records(path, PlaneAnnotation)
    assert decode_changes(zlib.compress(json.dumps(part).encode())) == [RecordChange(plane, None)]


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_a_project_of_format_2_is_restored_whole(projects, epviewer, is_upgraded):
    path = projects / "format-2.epv"
    records = content_at(path)
    if is_upgraded:
        with Project.open(path) as project:
            project.database.upgrade_file()
    code, lines = epviewer("restore", path, "--out", projects / "new.epv")
    assert (code, "nothing is missing" in lines[0]) == (0, True)
    assert content_at(projects / "new.epv") == records
