"""Policies of one's own, taking part in a run, and going on with a saved one."""

import json
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

import epviewer as ep
from epviewer.geometry import boxes
from epviewer.pursuit.model_folder import resolve_model_folder
from tests.support.default_fixtures import FRAME
from tests.support.pursue_driver import coco_content

pytestmark = pytest.mark.slow  # every test runs the compiled sampler


def most_uncertain(step):
    return int(step.entropies.argmax())


def left_edges(detections):
    return sorted(found.box[0] for found in detections)


def test_a_policy_sees_each_step_and_its_choice_is_asked(fake_detector, blank):
    seen = []

    def my_policy(step):
        seen.append(step)
        return int(step.entropies.argmax())

    steps = list(fake_detector.pursue(Image.fromarray(blank), policy=my_policy, questions=6))
    assert [len(step.questions) for step in steps] == [0, 1, 1, 1, 1, 1, 1]
    assert seen == steps[:-1]
    for before, step in pairwise(steps):
        (question,) = step.questions
        assert question.annocell == np.where(before.askable, before.all_entropies, -1).argmax()
        assert question.box == tuple(before.annocells[question.annocell])
        assert (question.number, question.asked_by) == (step.number, "policy")
        assert step.asked.tolist() == [*before.asked, question.annocell]


def test_the_arrays_agree_with_one_another(fake_detector, blank):
    step = fake_detector.pursue(blank, questions=2).finish()
    annoints = step.annoints
    assert annoints.sum(axis=1) == pytest.approx(1, abs=1e-4)
    has_glass = [annoint & 4 > 0 for annoint in range(16)]
    glass_chances = step.chances[:, step.categories.index("glass")]
    assert glass_chances == pytest.approx(annoints[:, has_glass].sum(axis=1), abs=1e-5)
    entropies = -(annoints * np.log2(annoints + 1e-30)).sum(axis=1)
    assert step.all_entropies == pytest.approx(entropies, abs=1e-4)
    in_photo = boxes.area(boxes.intersection(step.annocells, np.array([0, 0, 640, 480]))) > 0
    assert np.flatnonzero(in_photo & ~step.askable).tolist() == sorted(step.asked)
    assert not step.information[~step.askable].any()
    assert step.information.max() > 0
    for found in step.detections:
        assert sum(found.odds.values()) == pytest.approx(
            np.log(found.score / (1 - found.score)), abs=0.01
        )
    assert fake_detector.pursue(blank, method="cnn", questions=2).finish().entropies is None


def test_a_policy_may_ask_several_at_once_but_not_beyond_the_budget(fake_detector, blank):
    def best_three(step):
        return np.argsort(-step.information)[:3]

    run = fake_detector.pursue(blank, policy=best_three, questions=5)
    assert [len(step.questions) for step in run] == [0, 3, 2]


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        (13, "annocell 13, which was question 1 already"),
        (1036, "numbered from 0 to 1035"),
        (-1, "numbered from 0 to 1035"),
        (195, "shows none of the photo"),
        ([7, 7], "annocell 7, twice"),
        (None, "returned None, and not an annocell's number"),
        (2.0, "returned 2.0, and not"),
        (True, "returned True, and not"),
        ([], "and not an annocell's number"),
        (np.zeros((2, 2), int), "and not an annocell's number"),
    ],
)
def test_a_bad_choice_is_explained_and_costs_no_step(fake_detector, blank, choice, message):
    def careless(step):
        return choice if step.number else 13

    run = fake_detector.pursue(blank, policy=careless)
    with pytest.raises(ep.UserError, match=message) as raised:
        run.finish()
    assert str(raised.value).startswith("after step 1, the policy careless returned")
    assert "\n" not in str(raised.value)
    assert run.ask(0).asked.tolist() == [13, 0]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"threshold": 40}, "threshold is a score from 0 to 1, and not 40"),
        ({"questions": 2.5}, "questions is a whole number from 0, and not 2.5"),
        ({"seed": "1"}, "seed is a whole number from 0, and not '1'"),
        ({"rule": "best"}, "there is no rule 'best'; choose .*entropy"),
    ],
)
def test_a_wrong_option_is_named(fake_detector, blank, wrong, message):
    with pytest.raises(ValueError, match=message):
        fake_detector.pursue(blank, **wrong)


def test_numpy_s_integers_serve_as_options_of_a_run_that_is_saved(fake_detector, blank, tmp_path):
    run = fake_detector.pursue(blank, questions=np.int64(1), seed=np.int64(3))
    run.save(tmp_path / "run.epvrun")
    assert len(ep.load_run(tmp_path / "run.epvrun").steps) == 2
    with pytest.raises(ValueError, match="annocell is a whole number from 0 to 1035"):
        run.steps[-1].detections_in(-1)
    with pytest.raises(ValueError, match="objects is a list"):
        run.overrule(1, ("plate", (0, 0, 9, 9)))


def test_a_policy_goes_with_no_other_choice_of_questions(fake_detector, blank):
    for wrong in ({"method": "random"}, {"rule": "entropy"}):
        with pytest.raises(ValueError, match="takes no method and no rule"):
            fake_detector.pursue(blank, policy=most_uncertain, **wrong)
    with pytest.raises(ValueError, match="a policy is a function"):
        fake_detector.pursue(blank, policy="entropy")


def test_overruling_makes_a_branch_in_which_only_the_deleted_object_goes(fake_detector, blank):
    run = fake_detector.pursue(blank, questions=2)
    step = run.finish()
    question = step.questions[0]
    deleted, *kept = step.detections_in(question.annocell)
    branch = run.overrule(question, kept)
    overruled = branch.steps[-1]
    others = [found for found in step.detections if found is not deleted]
    assert left_edges(overruled.detections) == pytest.approx(left_edges(others), abs=3)
    assert [one.answer.source for one in overruled.questions] == ["user", "networks"]
    assert run.steps[-1] is step
    unedited = run.overrule(1, step.detections_in(question.annocell)).steps[-1]
    assert left_edges(unedited.detections) == pytest.approx(left_edges(step.detections), abs=3)


def test_an_answer_of_ones_own_adds_an_object_and_is_checked(fake_detector, blank):
    run = fake_detector.pursue(blank, questions=0)
    box = (200, 200, 230, 260)
    for objects, message in [
        ([("vase", box)], "vase is no category"),
        ([("glass", (200, 200, 30, 60))], r"a box is \(left, top, right, bottom\)"),
        ([("glass", (10, 200, 230, 260))], "does not lie wholly in annocell 13"),
    ]:
        with pytest.raises(ValueError, match=message):
            run.ask(13, objects)
    (found,) = run.ask(13, [("glass", box)]).detections_in(13)
    assert (found.category, found.box) == ("glass", pytest.approx(box, abs=2))
    with pytest.raises(ValueError, match="question 1 already"):
        run.ask(13)
    with pytest.raises(ValueError, match="question is a whole number from 1 to 1, and not 2"):
        run.overrule(2, [])


def test_a_saved_run_goes_on_as_it_would_have(fake_detector, blank, tmp_path):
    run = fake_detector.pursue(blank, policy=most_uncertain, questions=4, seed=3)
    for _ in range(3):
        next(run)
    path = tmp_path / "half.epvrun"
    run.save(path)
    assert list(ep.load_run(path)) == list(run.steps)
    assert ep.load_run(path, fake_detector, policy=most_uncertain).finish() == run.finish()
    with pytest.raises(ValueError, match="needs its detector"):
        ep.load_run(path).ask(13)
    fake_detector._detector.model_hash = "another"
    with pytest.raises(ep.UserError, match="made with the model stand-in"):
        ep.load_run(path, fake_detector)


def test_a_run_goes_on_after_a_network_has_failed(fake_detector, blank):
    expected = fake_detector.pursue(blank, questions=4).finish()
    run = fake_detector.pursue(blank, questions=4)
    next(run)
    next(run)
    fake_detector._detector.error = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        next(run)
    assert run.finish() == expected


def test_a_folder_is_drafted_once(fake_detector, blank, tmp_path):
    Image.fromarray(blank).save(tmp_path / "a.png")
    assert fake_detector.suggest(tmp_path, threshold=0.5) == "added 8 drafts to 1 photo"
    (photo,) = ep.open_project(tmp_path, drafts=True).photos
    assert [shape.draft for shape in photo.shapes] == [True] * 8  # the objects and the table
    assert "1 drafted before" in fake_detector.suggest(tmp_path, threshold=0.5)


def test_a_policy_is_scored_beside_ep(fake_detector, fake_objects, blank, tmp_path):
    Image.fromarray(blank).save(tmp_path / "a.png")
    rows = [(1, row[0], FRAME.to_pixels(row[1:5])) for row in fake_objects[:-1]]
    (tmp_path / "labels.json").write_text(json.dumps(coco_content({1: "a.png"}, rows)))
    fake_detector._detector.folder = resolve_model_folder(None)

    def corner(step):
        return np.flatnonzero(step.askable)[-1]  # where nothing is

    evaluation = fake_detector.evaluate(tmp_path / "labels.json", corner, questions=2)
    precisions = {
        row["run"]: row["ap"]
        for row in evaluation.tables["summary"]
        if (row["measure"], row["category"]) == ("box", "mean")
    }
    assert precisions["ep-2"] > 0.9
    assert precisions["corner-2"] < 0.1
    assert "corner-2" in str(evaluation)
    with pytest.raises(ValueError, match="two runs would be called ep-2"):
        fake_detector.evaluate(tmp_path / "labels.json", {"ep": corner}, questions=2)
