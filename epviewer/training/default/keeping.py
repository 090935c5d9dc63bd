"""The categories whose fit is kept, because the photos have too few of them to better it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.default.model import SightingModel
from epviewer.pursuit.folder import MANIFEST, model_folder
from epviewer.scene.examples import Example, complete_counts
from epviewer.scene.files import read_record
from epviewer.scene.labels import label_key
from epviewer.scene.words import listed

T = TypeVar("T")

# The shipped fit of its rarest category rests on 141 objects. A table is seen in most patches.
ENOUGH_OBJECTS, ENOUGH_TABLES = 100, 30


@dataclass(frozen=True)
class Kept:
    """The category after the last is the table."""

    source: SightingModel
    numbers: dict[int, int]  # from a category of the new model to the same one of `source`
    note: str

    def among(self, fitted: Sequence[T], old: Sequence[T]) -> tuple[T, ...]:
        """`fitted` is by the new model's categories, and `old` by those of `source`."""
        numbers = self.numbers
        return tuple(old[numbers[c]] if c in numbers else one for c, one in enumerate(fitted))

    def whole_model(self, priors: PriorParameters) -> SightingModel | None:
        """None if there is something to fit."""
        if len(self.numbers) < len(priors.words):
            return None
        source, order = self.source, list(self.numbers.values())
        return SightingModel(
            1,
            "default",
            priors,
            tuple(source.calibrations[number] for number in order),
            tuple(source.kinds[number] for number in order[:-1]),
            tuple(source.scoring[number] for number in order[:-1]),
        )


def kept_fits(
    priors: PriorParameters, examples: Sequence[Example], base: SightingModel | None
) -> Kept:
    """Of scarce shipped categories, and of any that a `base` has and the photos lack.

    A `base` keeps its own fits, since its stages go together.
    """
    shipped = read_record(model_folder(None) / MANIFEST, SightingModel)
    known = {label_key(name): number for number, name in enumerate(shipped.priors.names)}
    numbers, scarce = {}, []
    counts = zip(priors.names, complete_counts(examples).tolist(), strict=True)
    for category, (name, count) in enumerate(counts):
        is_scarce = count < ENOUGH_OBJECTS and label_key(name) in known
        if is_scarce or (base and not count):
            numbers[category] = category if base else known[label_key(name)]
            scarce.append(f"{name} ({count})")
    source = base or shipped
    if (tables := sum(bool(example.tables) for example in examples)) < ENOUGH_TABLES:
        numbers[len(priors.names)] = len(source.kinds)
        scarce.append(f"table ({tables})")
    whose = "the earlier" if base else "the shipped"
    note = f"too few to fit anew, so {whose} fit is kept for {listed(scarce)}"
    return Kept(source, numbers, note if scarce else "")
