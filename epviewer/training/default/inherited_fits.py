"""The categories whose fit is kept, because the photos have too few of them to better it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.default.model import DefaultModel
from epviewer.pursuit.model_folder import MANIFEST_FILE, resolve_model_folder
from epviewer.records.ground_truth import GroundTruth, complete_object_counts
from epviewer.records.labels import label_key
from epviewer.util.files import read_json_record
from epviewer.util.text import format_list

T = TypeVar("T")

# The shipped fit of its rarest category rests on 141 objects. A table is seen in most patches.
MIN_OBJECTS_TO_FIT = 100
MIN_TABLES_TO_FIT = 30


@dataclass(frozen=True)
class InheritedFits:
    """The category after the last is the table."""

    source: DefaultModel
    source_indices: dict[int, int]  # from a category of the new model to the same one of `source`
    note: str

    def merge(self, fitted: Sequence[T], old: Sequence[T]) -> tuple[T, ...]:
        """`fitted` is by the new model's categories, and `old` by those of `source`."""
        numbers = self.source_indices
        return tuple(old[numbers[c]] if c in numbers else one for c, one in enumerate(fitted))

    def fully_inherited_model(self, priors: PriorParameters) -> DefaultModel | None:
        """None if there is something to fit."""
        if len(self.source_indices) < len(priors.vocabulary):
            return None
        source = self.source
        order = list(self.source_indices.values())
        return DefaultModel(
            1,
            "default",
            priors,
            tuple(source.calibrations[number] for number in order),
            tuple(source.category_models[number] for number in order[:-1]),
            tuple(source.score_weights[number] for number in order[:-1]),
        )


def choose_inherited_fits(
    priors: PriorParameters, examples: Sequence[GroundTruth], base: DefaultModel | None
) -> InheritedFits:
    """Of scarce shipped categories, and of any that a `base` has and the photos lack.

    A `base` keeps its own fits, since its stages go together.
    """
    shipped = read_json_record(resolve_model_folder(None) / MANIFEST_FILE, DefaultModel)
    known = {label_key(name): number for number, name in enumerate(shipped.priors.category_names)}
    numbers = {}
    scarce = []
    counts = zip(priors.category_names, complete_object_counts(examples).tolist(), strict=True)
    for category, (name, count) in enumerate(counts):
        is_scarce = count < MIN_OBJECTS_TO_FIT and label_key(name) in known
        if is_scarce or (base and not count):
            numbers[category] = category if base else known[label_key(name)]
            scarce.append(f"{name} ({count})")
    source = base or shipped
    if (tables := sum(bool(example.tables) for example in examples)) < MIN_TABLES_TO_FIT:
        numbers[len(priors.category_names)] = len(source.category_models)
        scarce.append(f"table ({tables})")
    whose = "the earlier" if base else "the shipped"
    note = f"too few to fit anew, so {whose} fit is kept for {format_list(scarce)}"
    return InheritedFits(source, numbers, note if scarce else "")
