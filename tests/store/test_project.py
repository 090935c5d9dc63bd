import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from epviewer.records.labels import Label, PlaneAnnotation, Shape, ShapeKind
from epviewer.records.project import CompleteLabel, PhotoEntry, PhotoSource, SavedRun, Sketch
from epviewer.store import schema
from epviewer.store.edits import Edit, EditConflictError, RecordChange, additions_of, removals_of
from epviewer.store.format_versions import FORMAT_VERSION
from epviewer.store.photo_files import read_photo_entry
from epviewer.store.project import Project
from epviewer.store.run_encoding import decode_steps
from epviewer.workspace.project.edit_history import EditHistory
from tests.support.gui_driver import stored_records, wait_until
from tests.support.paths import RELEASED_PROJECTS
from tests.support.projects import content

PHOTO = PhotoEntry("a.png", 640, 480)


def test_the_migrations_make_the_tables_that_the_code_expects(tmp_path):
    with Project.open(tmp_path / "a.epv", create=True) as project:
        with project.database.transaction() as connection:
            assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
            pragmas = "foreign_keys", "journal_mode", "synchronous"
            settings = [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in pragmas]
        assert settings == [1, "delete", 3]
    assert [path.name for path in tmp_path.iterdir()] == ["a.epv"]


def test_there_is_a_project_of_every_format():
    names = {f"format-{n}.epv" for n in range(1, int(FORMAT_VERSION) + 1)}
    assert {path.name for path in RELEASED_PROJECTS.glob("*.epv")} == names


@pytest.mark.parametrize("name", sorted(path.name for path in RELEASED_PROJECTS.glob("*.epv")))
def test_a_project_of_each_format_opens_whole(name, tmp_path, epviewer, new_user):
    path = shutil.copytree(RELEASED_PROJECTS, tmp_path / "projects") / name
    assert epviewer("check", path)[0] == 0
    assert stored_records(path, PhotoSource) == [PhotoSource(".")]
    (entry,) = stored_records(path, PhotoEntry)
    assert (entry.path, entry.width, entry.split, entry.done) == ("table.png", 64, "val", True)
    assert stored_records(path, Label) == [
        Label("plate", "#e69f00", ("dish",), 0),
        Label("Löffel", "#56b4e9", (), 1),
    ]
    assert stored_records(path, CompleteLabel) == [CompleteLabel("table.png", "plate")]
    shapes = stored_records(path)
    assert [shape.kind for shape in shapes] == list(ShapeKind)
    assert [shape.box.round(6).tolist() for shape in shapes] == [
        [1, 1, 30, 20],
        [2, 3, 12.5, 13],
        [15, 15, 25, 25],
        [0, 0, 9, 9],
        [7, 8, 7, 8],
    ]
    assert (len(shapes[0].parts), shapes[0].attributes) == (2, {"ignore": 1, "note": "chipped"})
    assert (shapes[1].maker, shapes[1].draft) == ("model:x", True)
    assert (shapes[2].locked, shapes[3].hidden) == (True, True)
    corners = (10, 10), (50, 10), (70, 40), (0, 40)
    assert stored_records(path, PlaneAnnotation) == [
        PlaneAnnotation(
            "table.png",
            corners,
            length=1.2,
            span=((5, 30), (40, 30)),
            span_length=0.7,
            plate_diameter=0.25,
        )
    ]
    assert stored_records(path, Sketch) == [
        Sketch("table.png", ShapeKind.POLYGON, "plate", ((1, 2), (3, 4)))
    ]
    (run,) = stored_records(path, SavedRun)
    steps = decode_steps(run.steps)
    assert [step.question_count for step in steps] == [0, 2]
    assert steps[1].belief.marginals.sum(axis=1) == pytest.approx(1, abs=1e-4)

    user = new_user(path)
    user.keys("Ctrl+2")
    view = user.window.pursue_view
    wait_until(lambda: view.position_label.text() == "Step 1: 2 of 2 questions")
    assert len(user.shapes) == 5
    assert view.snapshot.question.reason_text.startswith("Asked by the rule for a score of")
    user.keys("S", "Ctrl+3")
    assert "saved without them" in user.window.compare_view.panes[0].note
    assert user.session.playback.current_run.setup.recipe == "dissertation"


def test_a_run_of_the_default_recipe_from_version_0_2_opens_whole():
    steps = decode_steps((RELEASED_PROJECTS / "default-run-0.2.0.npz").read_bytes())
    detections = steps[-1].detections
    scene = steps[-1].belief.scenes[0]
    questions, support = detections.evidence(4)
    assert (questions.tolist(), support.tolist()) == ([0], [pytest.approx(0.97581257)])
    assert scene.solids[0] == pytest.approx(
        [0.0227, 0.3294, 0.0865, 0.0153, 2.8044, 0.0102], abs=1e-4
    )
    assert len(scene.solids) == len(scene.categories)


def test_an_edit_is_all_or_nothing(tmp_path):
    shape = Shape("plate", ShapeKind.POINT, (((1, 2),),), id="a", photo="a.png")
    with Project.open(tmp_path / "a.epv", create=True) as project:
        changes = additions_of([Label("plate"), shape, replace(shape, id="b", label="unknown")])
        with pytest.raises(EditConflictError):
            project.apply(Edit("", changes, (PHOTO,)))
        assert not any(content(project).values())


@pytest.mark.slow
def test_any_run_of_edits_is_undone_and_redone_exactly(tmp_path, rng):
    edit_history = EditHistory(tmp_path / "a.epv", (PHOTO, Label("a"), Label("b")))
    states = [content(edit_history.project)]
    for number in range(80):
        labels = states[-1][Label]
        shapes = states[-1][Shape]
        label, other = rng.permutation(labels)
        some_shapes = [shape for shape in shapes if rng.random() < 0.3]
        new = Shape(
            label.name, ShapeKind.POINT, (((rng.random(), 1),),), id=str(number), photo="a.png"
        )
        choices = [
            additions_of([new]),
            additions_of([new]),
            removals_of(some_shapes),
            [
                RecordChange(shape, replace(shape.translated(rng.random(2)), label=other.name))
                for shape in some_shapes
            ],
            [RecordChange(label, replace(label, name=str(number)))],
        ]
        edit_history.apply(Edit("", tuple(choices[rng.integers(5)])))
        if content(edit_history.project) != states[-1]:  # an edit that changes nothing is no step
            states.append(content(edit_history.project))
    assert len(states[-1][Shape]) > 1
    for state in states[-2::-1]:
        edit_history.undo()
        assert content(edit_history.project) == state
    for state in states[1:]:
        edit_history.redo()
        assert content(edit_history.project) == state
    assert edit_history.unsaved_count == 0
    edit_history.close()


@pytest.mark.parametrize(
    ("damage", "why"),
    [
        ("DELETE FROM labels", "refer to labels that are gone"),
        ("UPDATE shapes SET parts = '[[[1, 2]]]'", "needs at least 3 points"),
        ("UPDATE shapes SET parts = '[[['", "shapes are damaged"),
        ("UPDATE planes SET corners = '[[0,0],[9,9],[9,0],[0,9]]'", "sides cross"),
        ("UPDATE runs SET steps = substr(steps, 1, 500)", "saved run is damaged"),
        ("UPDATE photos SET hash = 'other'", "not the one that was labelled"),
        ("DROP TABLE planes", "no such table"),
    ],
)
def test_check_names_each_kind_of_damage(epviewer, tmp_path, damage, why):
    path = (
        shutil.copytree(RELEASED_PROJECTS, tmp_path / "projects") / f"format-{FORMAT_VERSION}.epv"
    )
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(damage)
    before = path.read_bytes()
    code, lines = epviewer("check", path)
    assert code == 1
    assert any(why in line for line in lines)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("splits", "code", "is_named"),
    [
        (("train", "val2017"), 1, True),
        (("", "Testing"), 1, True),
        (("val", "test"), 0, True),
        (("train", ""), 0, False),
        (("val", "val"), 0, False),
    ],
)
def test_check_names_identical_photos_in_two_splits(epviewer, folder, splits, code, is_named):
    shutil.copy(folder / "a2.png", folder / "a10.png")
    entries = [read_photo_entry(folder / name, name) for name in ("a2.png", "a10.png", "süd/b.png")]
    entries[:2] = [
        replace(entry, split=split) for entry, split in zip(entries, splits, strict=False)
    ]
    with Project.open(folder / "labels.epv", create=True) as project:
        project.commit(Edit("Import", additions_of(entries)))
    result, lines = epviewer("check", folder)
    named = [line for line in lines if "a2.png" in line and "a10.png" in line]
    assert (result, len(named)) == (code, is_named)


def test_check_notes_each_outline_that_crosses_itself(epviewer, folder, monkeypatch):
    monkeypatch.setattr("epviewer.store.writing.KEYS_PER_QUERY", 2)
    square = (0, 0), (9, 0), (9, 9), (0, 9)
    bow = (0, 0), (9, 9), (9, 0), (0, 9)
    drawn = [
        ("a10.png", "plate", ShapeKind.POLYGON, (square, square[:3])),
        ("a10.png", "glass", ShapeKind.POLYGON, (square, bow, bow)),
        ("a2.png", "plate", ShapeKind.POLYLINE, (bow,)),
        ("süd/b.png", "plate", ShapeKind.POLYGON, (bow,)),
    ]
    entries = [read_photo_entry(folder / name, name) for name in ("a2.png", "a10.png", "süd/b.png")]
    shapes = [
        Shape(label, kind, parts, id=str(number), photo=photo, position=number)
        for number, (photo, label, kind, parts) in enumerate(drawn)
    ]
    records = [*entries, Label("plate"), Label("glass"), *shapes]
    with Project.open(folder / "labels.epv", create=True) as project:
        project.commit(Edit("Import", additions_of(records)))
    code, lines = epviewer("check", folder)
    assert code == 0
    assert [line.removeprefix("epviewer: ") for line in lines if "crosses" in line] == [
        "a10.png: the outline of a glass crosses itself",
        "süd/b.png: the outline of a plate crosses itself",
    ]


def test_a_copy_elsewhere_still_knows_where_its_imports_came_from(tmp_path):
    origin = {"ids": "set/labels.json", "near": "set", "name": "a.png"}
    with Project.open(tmp_path / "old/a.epv", create=True) as project:
        project.apply(
            Edit("Import", additions_of([replace(PHOTO, attributes={"epviewer": origin})]))
        )
        project.copy_to(tmp_path / "new/a.epv")
    (entry,) = stored_records(tmp_path / "new/a.epv", PhotoEntry)
    moved = {"ids": "../old/set/labels.json", "near": "../old/set", "name": "a.png"}
    assert (entry.path, entry.attributes) == ("../old/a.png", {"epviewer": moved})
