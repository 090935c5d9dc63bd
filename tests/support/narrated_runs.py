"""Putting all that the inspector says of a run before the fact checker."""

from collections import Counter

from epviewer.pursuit.changes import trace_object
from epviewer.pursuit.object_narration import ObjectNarration
from epviewer.pursuit.question_narration import narrate_questions
from epviewer.pursuit.recipe_spec import Recipe
from tests.support.fact_checker import QuestionChecker, check_object


def check_questions(steps, method, names, frame, threshold=0.4):
    """Check the sentences about the last step's questions, and count their kinds."""
    noise = Recipe.from_answers(steps[0].answers).spec.score_noise
    kinds = Counter()
    for question in narrate_questions(steps, method, names, frame):
        checker = QuestionChecker(
            steps, question.row, names, frame, threshold=threshold, noise=noise
        )
        checker.check_reason(question.reason_text)
        checker.check_effect(question.describe_effect(threshold))
        if question.sightings_text:
            checker.check_sightings(question.sightings_text)
        kinds += checker.kinds
    return kinds


def check_objects(steps, names, frame, threshold=0.4):
    """Check the last step's card of every object that ever had a score of 0.1."""
    kinds = Counter()
    likely = [step.detections.above_threshold(0.1).identities.tolist() for step in steps]
    for identity in set().union(*likely):
        card = ObjectNarration(steps, trace_object(steps, identity), names, frame)
        kinds += check_object(card, steps, identity, frame, threshold)
    return kinds
