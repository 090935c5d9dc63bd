"""YOLO predictions that were saved without their scores, as Ultralytics does by default."""

import pytest

from epviewer.records.project import PhotoEntry
from tests.support.gui_driver import stored_records
from tests.support.label_files import write_photo


@pytest.mark.parametrize(
    ("folder", "is_guess"),
    [
        ("runs/detect/predict2/labels", True),
        ("runs/segment/my-run/labels", True),
        ("predict/labels", True),
        ("photos_auto_annotate_labels", True),
        ("val/labels", False),
        ("track1/labels", False),
        ("runs/day-1/labels", False),
    ],
)
def test_rows_in_a_detector_s_output_folder_are_drafts(epviewer, tmp_path, folder, is_guess):
    write_photo(tmp_path / "photos/a.jpg")
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / "a.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    code, lines = epviewer("import", tmp_path, tmp_path / folder, "--images", tmp_path / "photos")
    assert (code, "output folder" in str(lines)) == (0, is_guess)
    assert [shape.draft for shape in stored_records(tmp_path)] == [is_guess]
    assert [entry.done for entry in stored_records(tmp_path, PhotoEntry)] == [not is_guess]
