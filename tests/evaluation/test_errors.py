from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from epviewer.evaluation.error_finding import PhotoErrorFinder
from epviewer.evaluation.error_wording import describe_error
from epviewer.evaluation.errors import ErrorFilter, ErrorKind, select_errors
from epviewer.evaluation.scorecard import PhotoScorecard
from epviewer.geometry import annocells
from tests.support.default_fixtures import FRAME
from tests.support.scoring_fixtures import NAMES, findings_of, truth_of_boxes

PLATE = (20, 20, 120, 120)
BOTTLE = (200, 20, 250, 170)
GLASS = (300, 20, 360, 120)
FORK = (400, 20, 500, 60)
NOWHERE = (300, 300, 400, 400)
OFF_THE_GLASS = (330, 20, 390, 120)
TRUTH = truth_of_boxes([("plate", PLATE), ("bottle", BOTTLE), ("glass", GLASS), ("utensil", FORK)])
ONE_OF_EACH = [
    ("plate", PLATE, 0.95),
    ("plate", (20, 20, 120, 80), 0.9),
    ("glass", BOTTLE, 0.8),
    ("glass", OFF_THE_GLASS, 0.7),
    ("bottle", NOWHERE, 0.6),
    ("utensil", FORK, 0.398),
]


def find_errors(rows_by_source, truth=TRUTH, steps=(), lacking=(), **filters):
    """The first source's errors. The others are witnesses, and have no `lacking` category."""
    findings = {source: findings_of(rows) for source, rows in rows_by_source.items()}
    first, *others = findings
    errors = PhotoErrorFinder("a.png", truth, NAMES, findings, others).errors_of(first, steps)
    findable = {first: NAMES} | {other: {*NAMES} - {*lacking} for other in others}
    return select_errors(errors, ErrorFilter(**filters), findable)


def kinds(errors):
    return [error.kind for error in errors]


def steps_with(*rows_by_step, cells=None):
    """A run whose step 0 has nothing. Each later step asks about one of the `cells`."""
    asked = [[], *([cell] for cell in cells or [0] * len(rows_by_step))]
    return [
        FakeStep(number, findings_of(rows).detections, SimpleNamespace(cells=np.array(some, int)))
        for number, (rows, some) in enumerate(zip([[], *rows_by_step], asked, strict=True))
    ]


@dataclass
class FakeStep:
    number: int
    detections: object
    answers: object


def test_each_kind_is_told_apart_and_an_object_is_blamed_only_once():
    errors = find_errors({"ep": ONE_OF_EACH})
    assert [describe_error(error, 0.4) for error in errors] == [
        ["This plate at 0.90 is on one that a better detection has hit."],
        ["This glass at 0.80 is on what is labelled bottle."],
        ["This glass at 0.70 overlaps its label by only 0.33."],
        ["This bottle at 0.60 is where none is labelled."],
        ["This utensil is missed: its best detection has 0.39."],
    ]
    assert {*kinds(errors)} == {*ErrorKind}


def test_a_higher_threshold_turns_wrong_detections_into_misses():
    errors = find_errors({"ep": ONE_OF_EACH}, threshold=0.85)
    assert [(error.kind, error.category) for error in errors] == [
        (ErrorKind.DUPLICATE, "plate"),
        (ErrorKind.MISSED, "bottle"),
        (ErrorKind.MISSED, "glass"),
        (ErrorKind.MISSED, "utensil"),
    ]


@pytest.mark.parametrize("seed", range(5))
def test_the_errors_account_for_every_false_alarm_and_miss_at_any_threshold(seed):
    rng = np.random.default_rng(seed)
    corners = rng.random((12, 2)) * 300
    true_boxes = np.hstack([corners, corners + rng.uniform(40, 150, (12, 2))])
    names = rng.choice(NAMES, 12)
    truth = truth_of_boxes(zip(names, true_boxes, strict=True))
    rows = [
        (rng.choice([names[row], "glass"]), true_boxes[row] + rng.normal(0, 12, 4), rng.random())
        for row in rng.integers(12, size=40)
    ]
    scorecard = PhotoScorecard(truth, findings_of(rows).detections, "box")
    for threshold in (0.1, 0.4, 0.8):
        matches = scorecard.at_threshold(threshold, np.ones(4, bool))
        errors = find_errors({"ep": rows}, truth, threshold=threshold)
        misses = [error for error in errors if error.kind is ErrorKind.MISSED]
        assert len(errors) - len(misses) == matches.false_alarms.sum() > 0
        missed_boxes = {tuple(box.round(3)) for box in true_boxes[matches.misses]}
        assert {tuple(np.round(error.box, 3)) for error in misses} <= missed_boxes
        labels = [error.label for error in errors if error.label]
        assert missed_boxes <= {tuple(np.round(label.box, 3)) for label in labels}


def test_another_source_got_it_right_only_if_it_has_the_object_and_not_the_error():
    other = [
        ("bottle", BOTTLE, 0.9),
        ("glass", GLASS, 0.9),
        ("glass", OFF_THE_GLASS, 0.8),
        ("bottle", NOWHERE, 0.2),
        ("utensil", FORK, 0.35),
    ]
    sources = {"ep": ONE_OF_EACH, "other": other}
    right = find_errors(sources, other_source="other")
    assert kinds(right) == [ErrorKind.DUPLICATE, ErrorKind.WRONG_CATEGORY, ErrorKind.FALSE]
    wrong_too = find_errors(sources, other_source="other", other_is_right=False)
    assert kinds(wrong_too) == [ErrorKind.BADLY_PLACED, ErrorKind.MISSED]
    without_plates = find_errors(sources, lacking=["plate"], other_source="other")
    assert kinds(without_plates) == kinds(right)[1:]


def test_errors_are_filtered_by_either_category_by_size_and_by_score():
    def filtered(**filters):
        return kinds(find_errors({"ep": ONE_OF_EACH}, **filters))

    assert filtered(category="bottle") == [ErrorKind.WRONG_CATEGORY, ErrorKind.FALSE]
    assert filtered(size_range=(0.2, 1)) == [ErrorKind.WRONG_CATEGORY]
    assert filtered(score_range=(0.6, 0.8)) == [ErrorKind.BADLY_PLACED, ErrorKind.FALSE]


@pytest.mark.parametrize(
    ("score", "agreeing", "is_doubtful"), [(0.9, 2, True), (0.6, 2, False), (0.9, 1, False)]
)
def test_a_label_is_doubted_when_all_sources_contradict_it(score, agreeing, is_doubtful):
    sources = {"ep": [("bottle", NOWHERE, score)], "detr": [], "owl": []}
    for witness in ["detr", "owl"][:agreeing]:
        sources[witness] = [("bottle", NOWHERE, 0.3)]
    assert len(find_errors(sources, only_doubtful_labels=True)) == is_doubtful


def test_an_object_with_two_labels_is_blamed_on_them_and_nobody_got_it_right():
    twin = (303, 20, 363, 120)
    truth = truth_of_boxes([("glass", GLASS), ("glass", twin)])
    sources = {"ep": [("glass", GLASS, 0.9)], "other": [("glass", twin, 0.9)]}
    (error,) = find_errors(sources, truth, only_doubtful_labels=True)
    assert "labelled twice" in describe_error(error, 0.4)[-1]
    assert find_errors(sources, truth, other_source="other") == []


def test_the_step_at_fault_is_the_one_since_which_it_has_been_wrong():
    unit_fork = FRAME.to_unit(np.array([FORK], float))
    close_cell = int(annocells.best_fitting_cells(unit_fork)[0])
    by_step = [
        [("plate", PLATE, 0.9), ("glass", GLASS, 0.9), ("bottle", NOWHERE, 0.5)],
        [("plate", PLATE, 0.9), ("glass", (305, 20, 375, 120), 0.9), ("bottle", NOWHERE, 0.2)],
        [("plate", PLATE, 0.3), ("glass", (315, 20, 385, 120), 0.9), ("bottle", NOWHERE, 0.6)],
        [("plate", PLATE, 0.2), ("glass", OFF_THE_GLASS, 0.9), ("bottle", NOWHERE, 0.7)],
    ]
    steps = steps_with(*by_step, cells=[0, close_cell, 1035, 1034])
    errors = find_errors({"ep": by_step[-1]}, steps=steps)
    said = {(error.kind, error.category): describe_error(error, 0.4)[1] for error in errors}
    assert said == {
        (ErrorKind.BADLY_PLACED, "glass"): "It has been so since step 4.",
        (ErrorKind.FALSE, "bottle"): "It has been so since step 3.",
        (ErrorKind.MISSED, "plate"): "It was found, and then lost at step 3.",
        (ErrorKind.MISSED, "bottle"): "Step 1 had the closest look at it.",
        (ErrorKind.MISSED, "utensil"): "Step 2 had the closest look at it.",
    }
    assert errors[1].step_at_fault(0.15) == 1
