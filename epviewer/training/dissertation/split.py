"""Setting photos aside for the data models, which must not see the heads' own training photos."""

from collections.abc import Sequence

from epviewer.scene.examples import Example

ONE_IN = 4


def split_examples(examples: Sequence[Example], most: int) -> tuple[list[Example], list[Example]]:
    """(photos for the heads, held-out photos).

    The data models describe answers about tables with things on them, so every fourth of the
    photos richest in those is held out, up to `most`.
    """

    def richness(example: Example) -> tuple[bool, bool, int, int]:
        categories = example.sure[1]
        complete = bool(example.labelled.all())
        return complete, bool(example.tables), len(set(categories)), len(categories)

    ranked = sorted((e for e in examples if len(e.sure[1])), key=richness, reverse=True)
    held_out = ranked[1::ONE_IN][:most]
    return [example for example in examples if example not in held_out], held_out
