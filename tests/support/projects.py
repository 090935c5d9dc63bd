"""Making projects without the window, and seeing all that is in them."""

from epviewer.records.labels import Label, Shape, ShapeKind
from epviewer.store import schema
from epviewer.store.edits import Edit, additions_of
from epviewer.store.photo_files import read_photo_entry
from epviewer.store.project import Project


def content(project):
    return {
        record_type: sorted(project.records(record_type), key=schema.record_key)
        for record_type in schema.TABLES
    }


def content_at(path):
    with Project.open(path) as project:
        return content(project)


def triangle(number, photo="a2.png", label="plate"):
    points = (number % 600, 0.5), (620.25, 10), (300, 400)
    return Shape(label, ShapeKind.POLYGON, (points,), id=f"s{number}", photo=photo, position=number)


def begin(folder):
    """Opens a new project whose first step adds two labels and the entries of two photos."""
    project = Project.open(folder / "labels.epv", create=True)
    entries = [read_photo_entry(folder / name, name) for name in ("a2.png", "a10.png")]
    labels = [Label("plate"), Label("glass", position=1)]
    project.commit(Edit("Import", additions_of(labels + entries)))
    return project


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
