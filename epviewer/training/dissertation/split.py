"""Setting photos aside for the data models, which must not see the heads' own training photos."""

from collections.abc import Sequence

from epviewer.records.ground_truth import GroundTruth

HOLD_OUT_EVERY = 4


def split_examples(
    examples: Sequence[GroundTruth], max_held_out: int
) -> tuple[list[GroundTruth], list[GroundTruth]]:
    """The photos for the heads, and the held-out photos.

    The data models describe answers about tables with objects on them, so every fourth of the
    photos richest in those is held out.
    """
    with_objects = [example for example in examples if not example.is_ignored.all()]
    ranked = sorted(with_objects, key=_richness, reverse=True)
    held_out = ranked[1::HOLD_OUT_EVERY][:max_held_out]
    return [example for example in examples if example not in held_out], held_out


def _richness(example: GroundTruth) -> tuple[bool, bool, int, int]:
    _, categories = example.certain_objects
    is_complete = bool(example.is_complete.all())
    has_table = bool(example.tables)
    return is_complete, has_table, len(set(categories)), len(categories)
