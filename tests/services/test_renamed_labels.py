"""A homography that rests on renamed labels is the same in the project that imports it."""

import json
from dataclasses import replace

import numpy as np
import pytest

from epviewer.records.labels import Label, PlaneAnnotation
from epviewer.store.edits import Edit, RecordChange, additions_of
from epviewer.store.project import Project
from tests.support.label_files import project_with, write_photo
from tests.support.marked_tables import FRAME, plates, visible_top


@pytest.fixture
def renamed_project(tmp_path):
    photo = write_photo(tmp_path / "a.jpg", size=(FRAME.width, FRAME.height))
    shapes = [visible_top(1.6, 0.9), *plates()]
    path = project_with(tmp_path / "old.epv", {photo: shapes}, labels=["plate", "table"])
    with Project.open(path) as project:
        renames = [
            RecordChange(label, replace(label, name=name, synonyms=(label.name, "private")))
            for label, name in zip(project.labels(), ("Teller", "Tisch"), strict=True)
        ]
        project.apply(Edit("Rename", [*renames, *additions_of([PlaneAnnotation("a.jpg")])]))
    return path


@pytest.mark.parametrize(
    ("out", "own_labels", "names"),
    [
        ("coco.json", [], ["Teller", "Tisch"]),
        ("labelme", [Label("table")], ["table", "Teller"]),
    ],
)
def test_the_homography_comes_back(epviewer, tmp_path, renamed_project, out, own_labels, names):
    def exported_homography(project):
        file = project.with_suffix(".json")
        assert epviewer("export", project, file)[0] == 0
        return np.array(json.loads(file.read_bytes())["images"][0]["homography"])

    new_project = tmp_path / "new.epv"
    with Project.open(new_project, create=True) as project:
        project.apply(Edit("Begin", additions_of(own_labels)))
    export = tmp_path / out
    assert epviewer("export", renamed_project, export, "--format", export.stem)[0] == 0
    assert not any(b"private" in file.read_bytes() for file in tmp_path.rglob("*.json"))
    assert epviewer("import", new_project, export)[0] == 0

    with Project.open(new_project) as project:
        assert [label.name for label in project.labels()] == names
    expected = exported_homography(renamed_project)
    assert exported_homography(new_project) == pytest.approx(expected, rel=1e-3, abs=1e-3)


def test_yolo_brings_back_the_former_names(epviewer, tmp_path, renamed_project):
    assert epviewer("export", renamed_project, tmp_path / "yolo", "--format", "yolo")[0] == 0
    assert epviewer("import", tmp_path / "new.epv", tmp_path / "yolo")[0] == 0
    with Project.open(tmp_path / "new.epv") as project:
        synonyms = {label.name: label.synonyms for label in project.labels()}
    assert synonyms == {"Teller": ("plate",), "Tisch": ("table",)}
