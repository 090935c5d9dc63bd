"""Setting photos aside for the data models, which must not see the heads' own training photos."""

from collections.abc import Sequence

from epviewer.records.ground_truth import GroundTruth

HOLD_OUT_EVERY = 4


def split_examples(
    examples: Sequence[GroundTruth], most: int
) -> tuple[list[GroundTruth], list[GroundTruth]]:
    """(photos for the heads, held-out photos).

    The data models describe answers about tables with things on them, so every fourth of the
    photos richest in those is held out, up to `most`.
    """

    def richness(example: GroundTruth) -> tuple[bool, bool, int, int]:
        categories = example.certain_objects[1]
        complete = bool(example.is_complete.all())
        return complete, bool(example.tables), len(set(categories)), len(categories)

    ranked = sorted((e for e in examples if len(e.certain_objects[1])), key=richness, reverse=True)
    held_out = ranked[1::HOLD_OUT_EVERY][:most]
    return [example for example in examples if example not in held_out], held_out
