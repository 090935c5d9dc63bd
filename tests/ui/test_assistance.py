import json
import threading

import numpy as np
import pytest
import shapely
from PIL import Image, ImageDraw

from epviewer.geometry import boxes
from epviewer.geometry.ellipses import Ellipse
from epviewer.workspace.background.model_loader import ModelLoader
from tests.support import dissertation_fixtures
from tests.support.gui_driver import RIGHT, SHIFT, FakeModels, stored_records


class SquareSegmenter:
    """Outlines a square round what it is asked, less a pixel for each negative point."""

    def __init__(self):
        self.regions = []
        self.threads = set()
        self.gate = threading.Event()
        self.gate.set()

    def embed(self, pixels, region):
        self.regions.append(region)
        self.threads.add(threading.current_thread())

    def segment(self, embedding, prompt):
        self.gate.wait()
        margins = (20 - len(prompt.negative_points)) * np.array([-1, -1, 1, 1])
        return [
            boxes.corners(
                boxes.bounding_box(np.array(prompt.positive_points + prompt.box)) + margins
            )
        ]


@pytest.fixture
def segmenter():
    return SquareSegmenter()


@pytest.fixture
def user(new_user, folder, model, segmenter):
    yield new_user(
        folder, models=FakeModels(dissertation_fixtures.FakeDissertationDetector(model), segmenter)
    )
    segmenter.gate.set()


def test_a_click_becomes_a_model_labelled_polygon_that_can_be_refined(user, folder, segmenter):
    user.keys("3", "S")
    assert len(segmenter.regions) == 1  # before any click
    user.click((100, 100))
    user.click((200, 100), modifiers=SHIFT)
    user.click((150, 150), button=RIGHT)
    user.wait()
    (shape,) = stored_records(folder)
    assert (shape.label, shape.maker) == ("glass", "model:facebook/sam2.1-hiera-tiny")
    assert shape.box == pytest.approx([80, 80, 220, 120], abs=0.1)
    assert len(segmenter.regions) == 1
    assert threading.main_thread() not in segmenter.threads


def test_a_late_outline_goes_on_the_photo_that_was_clicked(user, folder, segmenter):
    user.keys("S")
    segmenter.gate.clear()
    user.click((100, 100))
    user.window.action_registry["Next photo"].trigger()
    segmenter.gate.set()
    user.wait()
    assert ([shape.photo for shape in stored_records(folder)], user.shapes) == (["a2.png"], ())


def test_a_close_view_is_embedded_on_its_own(user, segmenter):
    user.wheel((500, 100), 7)
    user.keys("S")
    user.canvas.refresh()
    user.session.tools.segment.embed_region(user.canvas.viewport.visible_box(user.canvas.size()))
    user.wait()
    assert boxes.contains(segmenter.regions[-1], np.array([490, 90, 510, 110]))
    assert boxes.longest_side(segmenter.regions[-1]) < 300


def test_with_no_network_the_tools_say_so_and_drawing_goes_on(new_user, folder):
    user = new_user(folder)
    user.keys("S")
    assert "cannot download the segmenter" in user.banner
    user.keys("G")
    assert "cannot download the detector" in user.banner
    user.box(10, 10, 90, 90)
    assert len(user.shapes) == 1


@pytest.mark.slow
def test_drafts_are_accepted_fixed_or_rejected_with_a_key_and_stay_out_of_exports(
    user, folder, epviewer, tmp_path
):
    def exported():
        epviewer("export", folder, tmp_path / "out.json", "--force")
        coco = json.loads((tmp_path / "out.json").read_bytes())
        return [annotation["epviewer"]["maker"] for annotation in coco["annotations"]]

    user.keys("G")
    drafts = user.shapes
    assert {shape.label for shape in drafts} == {"plate", "bottle", "glass", "utensil", "table"}
    assert all(shape.draft and shape.maker == "model:oracle" for shape in stored_records(folder))
    assert exported() == []

    user.keys("Y", "Y", "N", "X", "B")
    user.drag((10, 10), (90, 90))
    assert user.editor.selected_shapes == [drafts[3]]
    user.keys("X", "S")
    user.click((300, 300))
    user.wait()
    accepted = [shape for shape in user.shapes if not shape.draft]
    assert [shape.label for shape in accepted] == [drafts[index].label for index in (0, 2, 3)]
    assert len(user.shapes) == len(drafts) - 1
    assert exported() == ["model:oracle", "hand", "model:facebook/sam2.1-hiera-tiny"]

    user.keys(*["Ctrl+Z"] * 4, "G")
    assert user.shapes == drafts  # what is there is not suggested again


@pytest.mark.download
def test_the_real_segmenter_outlines_a_plate_from_a_click_and_from_a_box(new_user, tmp_path):
    image = Image.new("RGB", (800, 500), (120, 80, 40))
    plates = Ellipse(220, 300, 130, 70), Ellipse(600, 150, 90, 45, 0.4)
    for plate in plates:
        ImageDraw.Draw(image).polygon(plate.rim_points(200).ravel().tolist(), "white")
    image.save(tmp_path / "plates.png")
    user = new_user(tmp_path, models=ModelLoader(device="cpu"))
    user.keys("S")
    user.click((220, 300))
    user.drag(*plates[1].box.reshape(2, 2))
    user.wait()
    assert user.banner == ""
    for plate, shape in zip(plates, user.shapes, strict=True):
        expected = shapely.Polygon(plate.rim_points(200))
        outlined = shapely.Polygon(shape.parts[0])
        assert outlined.intersection(expected).area > 0.95 * outlined.union(expected).area
        assert len(shape.parts[0]) < 80


def test_undo_takes_back_a_click_that_is_not_answered_yet(user, segmenter):
    user.box(10, 10, 90, 90)
    user.keys("S", "V", "S")
    segmenter.gate.clear()
    user.click((200, 200))
    for title in ("Done, and next", "Undo"):
        user.window.action_registry[title].trigger()
    segmenter.gate.set()
    user.wait()
    assert ([shape.kind for shape in user.shapes], len(segmenter.regions)) == (["box"], 1)
    assert not user.editor.photo_labels.entry.done


@pytest.mark.slow
def test_suggestions_that_arrive_late_leave_the_corners_tool_active(user):
    user.window.action_registry["Suggest"].trigger()
    user.window.action_registry["Corners"].trigger()
    user.click((100, 100), (500, 100))
    user.wait()
    assert user.shapes
    assert len(user.session.tools.corners.corners) == 2
