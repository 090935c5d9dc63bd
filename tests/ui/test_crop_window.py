"""Finding wrong labels in the grid of crops, and mending them."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest

from epviewer.records.labels import box_shape
from epviewer.workspace.project import bulk_editor, bulk_reader
from tests.support.gui_driver import (
    LEFT,
    PLAIN,
    SHIFT,
    choose_item,
    pixels_of,
    stored_records,
    wait_until,
)
from tests.support.label_files import project_with

PHOTO_COUNT = 6
PLATE = 20, 20, 80, 50
BOTTLE = 120, 10, 135, 90
RED = 200, 30, 30
GREEN = 30, 160, 30


class Reviewer:
    """A user at the grid."""

    def __init__(self, user):
        self.user = user
        user.command("Crops by label")
        self.window = user.view.crop_window
        self.grid = self.window.grid
        self.wait()

    @property
    def ids(self):
        return self.user.session.crop_review.ids

    def wait(self):
        wait_until(lambda: not self.user.session.crop_review.is_busy)

    def click(self, index, modifiers=PLAIN):
        QTest.mouseClick(self.grid.viewport(), LEFT, modifiers, self.grid.tile_rect(index).center())

    def keys(self, *keys):
        wait_until(self.window.isActiveWindow)
        for key in keys:
            QTest.keySequence(self.grid, QKeySequence(key))
            self.wait()

    def colour_of(self, index):
        pixels_of(self.grid.viewport())  # which asks for the pictures
        wait_until(lambda: not self.grid.is_loading)
        centre = self.grid.tile_rect(index).center()
        return tuple(pixels_of(self.grid.viewport())[centre.y(), centre.x()])


@pytest.fixture
def reviewer(new_user, tmp_path):
    """Each photo has a red plate and a green bottle. One bottle is labelled as a plate."""
    photos = {}
    for number in range(PHOTO_COUNT):
        image = Image.new("RGB", (160, 100), (number, 0, 0))
        image.paste(RED, PLATE)
        image.paste(GREEN, BOTTLE)
        image.save(tmp_path / f"{number}.png")
        plate = box_shape("plate", np.add(PLATE, [0.0, 0, number, 0]))
        if number < 3:
            plate = replace(plate, draft=True, attributes={"score": (0.9, 0.5, 0.2)[number]})
        bottle = box_shape("plate" if number == 4 else "bottle", np.array(BOTTLE, float))
        photos[tmp_path / f"{number}.png"] = [plate, bottle]
    project_with(tmp_path / "labels.epv", photos, ["plate", "bottle"])
    return Reviewer(new_user(tmp_path))


def test_the_wrong_label_comes_first_and_a_digit_mends_it(reviewer, tmp_path):
    assert len(reviewer.ids) == PHOTO_COUNT  # without the faint draft
    assert [reviewer.colour_of(index) for index in (0, 1)] == [GREEN, RED]
    reviewer.click(0)
    reviewer.keys("2")
    assert len(stored_records(tmp_path, label="bottle")) == PHOTO_COUNT
    assert (reviewer.grid.tile_count, reviewer.colour_of(0)) == (PHOTO_COUNT - 1, RED)
    reviewer.keys("2")  # nothing is selected now, so a key that slips does no harm
    reviewer.keys("Ctrl+Z")
    assert (reviewer.ids[0], reviewer.colour_of(0)) == ("4.png 1", GREEN)
    reviewer.keys("D")
    assert reviewer.grid.tile_count == PHOTO_COUNT - 1


@pytest.mark.parametrize("is_large", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_deleting_across_photos_is_one_step(reviewer, tmp_path, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(bulk_editor, "MAX_SMALL_EDIT", 0)
        monkeypatch.setattr(bulk_editor, "MAX_SMALL_STEP_BYTES", 0)
        monkeypatch.setattr(bulk_reader, "MAX_SMALL_PROJECT", 0)
    before = {shape.id: shape for shape in stored_records(tmp_path)}
    choose_item(reviewer.window.order, "Largest first")
    reviewer.wait()
    reviewer.click(0)
    reviewer.click(2, SHIFT)
    reviewer.keys("Del")
    gone = before.keys() - {shape.id for shape in stored_records(tmp_path)}
    assert (gone, reviewer.grid.tile_count) == ({"5.png 0", "4.png 0", "3.png 0"}, 3)
    reviewer.keys("Ctrl+Z")
    assert {shape.id: shape for shape in stored_records(tmp_path)} == before


def test_drafts_are_accepted_by_their_score(reviewer, tmp_path):
    choose_item(reviewer.window.source, "Drafts")
    choose_item(reviewer.window.order, "Lowest score first")
    reviewer.wait()
    assert reviewer.ids == ["1.png 0", "0.png 0"]
    reviewer.keys("Ctrl+A", "Y")
    assert [shape.score for shape in stored_records(tmp_path, draft=True)] == [0.2]
    assert reviewer.grid.tile_count == 0


def test_a_double_click_opens_the_photo_at_the_shape(reviewer):
    centre = reviewer.grid.tile_rect(0).center()
    reviewer.click(0)
    QTest.mouseDClick(reviewer.grid.viewport(), LEFT, PLAIN, centre)
    user = reviewer.user
    user.wait()
    assert (user.editor.photo_name, user.editor.selected_ids) == ("4.png", {"4.png 1"})
    assert not reviewer.window.isVisible()
    user.keys("Del", "Ctrl+6")
    reviewer.wait()
    assert "4.png 1" not in reviewer.ids


def test_a_missing_photo_costs_only_its_crops(reviewer, tmp_path):
    (tmp_path / "4.png").unlink()
    reviewer.window.zoom.setValue(200)  # which loads them again
    assert reviewer.colour_of(0) not in (RED, GREEN)
    assert RED in [reviewer.colour_of(index) for index in (1, 2)]
