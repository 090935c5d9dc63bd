"""Copying a project while it is edited."""

import pytest

from epviewer.records.labels import Shape
from epviewer.store import database
from epviewer.store.connections import connect_to_memory
from epviewer.store.database import Database
from epviewer.store.edits import Edit, additions_of
from epviewer.store.project import Project
from epviewer.util.errors import UserError
from tests.support.projects import begin, triangle


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(database, "PAGES_PER_BATCH", 8)


def test_a_copy_has_what_was_written_between_its_steps(folder):
    drawn = []

    def draw():
        drawn.append(triangle(len(drawn)))
        project.commit(Edit("Draw", additions_of(drawn[-1:])))

    with begin(folder) as project:
        memory = connect_to_memory()
        row_count = project.database.copy_in_steps(memory, draw)
        assert row_count == project.database.written_row_count
        with Project(Database(memory, project.path)) as copy:
            assert copy.records(Shape) == project.records(Shape)
            assert len(copy.records(Shape)) == len(drawn) > 1


def test_a_copy_stops_if_the_project_is_closed(folder):
    project = begin(folder)
    with pytest.raises(UserError, match="cannot read"):
        project.database.copy_in_steps(connect_to_memory(), project.close)
