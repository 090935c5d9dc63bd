"""Dry runs, ZIP files and --rescale."""

import shutil
import zipfile

import pytest

from tests.support.corrections import FORK, GLASS, PLATE, SIZE, Labeller, correct_in_place
from tests.support.label_files import boxes_in, write_labels, write_photo
from tests.support.projects import files_in


@pytest.fixture
def labeller(epviewer, tmp_path):
    return Labeller(epviewer, tmp_path)


def zipped(folder):
    archive = shutil.make_archive(folder, "zip", folder)
    shutil.rmtree(folder)
    return archive


def test_a_dry_run_lists_the_changes_and_touches_no_file(labeller):
    out = labeller.export("cvat")
    correct_in_place("cvat", out)
    archive = zipped(out)
    before = files_in(labeller.root)
    messages = labeller.import_from(archive, "--dry-run")
    assert "a.png: updated glass to plate (1), plate (1); removed fork (1)" in messages
    assert labeller.run("import", labeller.root / "new.epv", archive, "--dry-run")[0] == 0
    assert files_in(labeller.root) == before


def test_a_zip_s_photos_are_kept_only_if_the_project_lacks_them(labeller):
    folder = labeller.root / "job"
    write_labels("cvat", folder, {"a.png": [PLATE], "b.png": [FORK], "c.png": [GLASS]}, SIZE)
    shutil.copy(labeller.project / "a.png", folder)
    shutil.copy(write_photo(labeller.project / "more/b.png", SIZE), folder)
    content = write_photo(folder / "c.png", SIZE).read_bytes()
    archive = zipped(folder)
    for _ in range(2):
        labeller.import_from(archive)
        unpacked = files_in(labeller.project / "labels-photos")
        assert unpacked == {labeller.project / "labels-photos/job/c.png": content}
        assert boxes_in(labeller.project) == {
            "a.png": [PLATE, GLASS, FORK],
            "more/b.png": [FORK],
            "labels-photos/job/c.png": [GLASS],
        }
    assert labeller.run("check", labeller.project)[0] == 0


def test_a_fault_inside_a_zip_is_named_by_the_zip(labeller):
    archive = labeller.root / "job.zip"
    with zipfile.ZipFile(archive, "w") as packed:
        packed.writestr("a.json", "{")
    code, (line,) = labeller.run("import", labeller.project, archive)
    assert (code, str(archive / "a.json") in line) == (1, True)


def test_rescale_takes_the_labels_of_a_resized_photo_but_not_of_a_cropped_one(labeller):
    (half,) = labeller.other_tool("voc", "half", ("cup", 1, 2, 3, 4), size=(100, 50))
    code, lines = labeller.run("import", labeller.project, half)
    assert (code, "add --rescale" in lines[0]) == (1, True)
    labeller.import_from(half, "--rescale")
    assert labeller.boxes[3:] == [("cup", 2, 4, 6, 8)]
    (square,) = labeller.other_tool("voc", "square", ("mug", 1, 2, 3, 4), size=(100, 100))
    code, lines = labeller.run("import", labeller.project, square, "--rescale")
    assert (code, "other proportions" in lines[0], len(labeller.boxes)) == (1, True, 4)


def test_rescale_takes_the_project_s_own_labels_along(labeller):
    write_photo(labeller.project / "a.png", (100, 50))
    labeller.import_from(labeller.root / "first", "--rescale")
    halves = [(label, *(side / 2 for side in box)) for label, *box in (PLATE, GLASS, FORK)]
    assert labeller.boxes == halves
    assert labeller.run("check", labeller.project)[0] == 0
