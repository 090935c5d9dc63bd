"""One error in plain words."""

import math

from epviewer.evaluation.errors import DetectionError, ErrorKind


def describe_error(error: DetectionError, threshold: float) -> list[str]:
    """Sentences on what is wrong, and since when."""
    sentences = [what_is_wrong(error)]
    step = error.step_at_fault(threshold)
    if error.was_lost(threshold):
        sentences.append(f"It was found, and then lost at step {step}.")
    elif error.kind is not ErrorKind.MISSED and step is not None:
        sentences.append(f"It has been so since step {step}.")
    elif error.closest_look is not None:
        sentences.append(f"Step {step} had the closest look at it.")
    if error.is_label_doubtful and error.kind is ErrorKind.MISSED:
        sentences.append("Another label has nearly the same box: it may be labelled twice.")
    elif error.is_label_doubtful:
        sentences.append("The networks and the model all see it so: check the label.")
    return sentences


def what_is_wrong(error: DetectionError) -> str:
    detection = f"This {error.category} at {error.score:.2f}"
    if error.kind is ErrorKind.MISSED:
        if error.score:
            return f"This {error.category} is missed: its best detection has {_score_text(error)}."
        return f"This {error.category} is missed: no detection is matched to it, at any score."
    if not error.label:
        return f"{detection} is where none is labelled."
    if error.kind is ErrorKind.WRONG_CATEGORY:
        return f"{detection} is on what is labelled {error.label.category}."
    if error.kind is ErrorKind.DUPLICATE:
        return f"{detection} is on one that a better detection has hit."
    return f"{detection} overlaps its label by only {_rounded_down(error.overlap or 0)}."


def error_caption(error: DetectionError) -> str:
    """Two short lines: its kind, and its category and score."""
    kind = str(error.kind)
    if error.kind is ErrorKind.WRONG_CATEGORY and error.label:
        kind = f"labelled {error.label.category}"
    if error.is_label_doubtful:
        kind += ": label?"
    score = f" {_score_text(error)}" if error.score else ""
    return f"{kind}\n{error.category}{score}"


def _score_text(error: DetectionError) -> str:
    return _rounded_down(error.score) if error.kind is ErrorKind.MISSED else f"{error.score:.2f}"


def _rounded_down(value: float) -> str:
    """So that what falls just short of a threshold does not seem to reach it."""
    return f"{math.floor(round(100 * value, 6)) / 100:.2f}"
