"""A run's progress and its terms in plain words. Questions and objects have files of their own."""

from collections.abc import Sequence

from epviewer.records.steps import Step
from epviewer.util.text import format_count

GLOSSARY = (
    "An annocell is a square of the photo. One of level 0 is all of it, and each level halves the "
    "side. A step shows the networks some annocells, and the model revises its guesses by their "
    "answers.",
    "Entropy is how unsure the model is of what an annocell wholly holds. One bit is the doubt "
    "about one toss of a coin. The set of categories that an annocell holds is its annoint.",
    "An answer's information counts all that it would tell of every object in view, and of its "
    "box too, so it can be more than that entropy.",
    "Point at the photo for what the model believes there. Click a detection for how its score "
    "adds up. Double-click to ask a question of your own.",
)


def annoint_name(annoint: int, category_names: Sequence[str]) -> str:
    """The categories that an annoint stands for, such as "plate, glass", or "nothing"."""
    present = [name for bit, name in enumerate(category_names) if annoint >> bit & 1]
    return ", ".join(present) or "nothing"


def describe_start(step: Step) -> str:
    """What the model goes by at step 0, before any question."""
    if not step.belief:
        return "Nothing has been asked yet, and this method has no scene model to guess with."
    table_source = ""
    if step.belief.is_table_stored:
        table_source = " and from the stored homography"
    elif step.belief.table:
        table_source = " and from the table's outline, which TableNet has found"
    return f"Nothing has been asked yet. The model guesses from how tables are laid{table_source}."


def table_note(step: Step) -> str | None:
    """What to tell the user if no table was found, or if its top or its plane is unsure."""
    table = step.belief.table if step.belief else None
    if not (table and table.plane):
        return step.note
    if table.plane.is_reliable:
        return None if table.is_sure else "the table's top is unsure"
    subject = "the table's plane is" if table.is_sure else "the table's top and its plane are"
    return f"{subject} unsure: proportions on it may be over 10% off"


def describe_progress(step: Step, open_ended: bool) -> str:
    """How far a run has got. An `open_ended` one stops by itself, so its budget is not shown."""
    asked = format_count(step.question_count, "question")
    if step.has_converged:
        return f"Step {step.number}: done after {asked}"
    if open_ended:
        return f"Step {step.number}: {asked} so far"
    return f"Step {step.number}: {step.question_count} of {format_count(step.budget, 'question')}"
