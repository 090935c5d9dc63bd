"""Labelled photos and sources of detections for the tests of evaluations."""

from pathlib import Path

import numpy as np

from epviewer.pursuit.default.networks_alone import detect_whole_photo
from epviewer.records.detections import Detections
from epviewer.records.findings import PhotoFindings
from epviewer.records.ground_truth import to_ground_truth
from epviewer.records.labels import Label, LabelledPhoto, box_shape
from epviewer.records.network_choice import DEFAULT_NETWORKS
from tests.support.default_fixtures import DETR, FRAME, PLATE, fake_patch_detector

NAMES = ["plate", "bottle", "glass", "utensil"]
CATEGORIES = [Label(name) for name in NAMES]


def truth_of(shapes, **fields):
    """The ground truth of a photo of 640 x 480 with these shapes."""
    photo = LabelledPhoto(Path("a.png"), FRAME, tuple(shapes), **fields)
    return to_ground_truth(photo, CATEGORIES, ["table"])


def truth_of_boxes(rows):
    """From rows of a category's name and a box in pixels."""
    return truth_of(box_shape(name, np.array(box, float)) for name, box in rows)


def findings_of(rows, **fields):
    """From rows of a category's name, a box in pixels and a score."""
    detections = Detections(
        boxes=np.array([box for _, box, _ in rows], float).reshape(-1, 4),
        categories=np.array([NAMES.index(name) for name, _, _ in rows], int),
        scores=np.array([score for _, _, score in rows], float),
    )
    return PhotoFindings(detections, can_find=np.ones(len(NAMES), bool), **fields)


def add_networks_alone(detector):
    """Give a `FakeDefaultDetector` the two shipped networks, of which DETR knows no plates."""
    can_name = np.ones((2, len(NAMES) + 1), bool)
    can_name[DETR, PLATE] = False

    def detect_alone(photo, folder=None):
        patch_detector = fake_patch_detector(detector.fake_objects, photo.frame)
        return detect_whole_photo(patch_detector, photo.frame, DEFAULT_NETWORKS, can_name)

    detector.network_names = list(DEFAULT_NETWORKS)
    detector.detect_alone = detect_alone
