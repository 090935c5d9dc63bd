"""The categories whose fit is inherited, because the photos have too few of them to better it."""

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
    """The categories whose fit is another model's. The one after the last is the table."""

    source: DefaultModel
    source_indices: dict[int, int]  # from a category of the new model to the same one of `source`
    note: str  # for the user; empty if nothing is inherited
    networks: tuple[str, ...]  # of the new model

    def merge_calibrations(
        self, fitted: Sequence[tuple[float, ...]]
    ) -> tuple[tuple[float, ...], ...]:
        """As `merge`, but a calibration serves only the networks that it was fitted to."""
        if self.networks != self.source.networks:
            return tuple(fitted)
        return self.merge(fitted, self.source.calibrations)

    def merge(self, fitted: Sequence[T], from_source: Sequence[T]) -> tuple[T, ...]:
        """`fitted`, with the inherited categories' entries taken from `from_source`.

        The first is by the new model's categories, and the second by those of `source`.
        """
        merged = list(fitted)
        for category in range(len(merged)):
            if category in self.source_indices:
                merged[category] = from_source[self.source_indices[category]]
        return tuple(merged)

    def fully_inherited_model(self, priors: PriorParameters) -> DefaultModel | None:
        """The new model, if every category and the table are inherited. Otherwise None."""
        source = self.source
        if len(self.source_indices) < len(priors.vocabulary) or self.networks != source.networks:
            return None
        with_table = list(self.source_indices.values())
        categories = with_table[:-1]
        return DefaultModel.create(
            priors=priors,
            calibrations=tuple(source.calibrations[index] for index in with_table),
            category_models=tuple(source.category_models[index] for index in categories),
            score_weights=tuple(source.score_weights[index] for index in categories),
            networks=source.networks,
        )


def choose_inherited_fits(
    priors: PriorParameters,
    examples: Sequence[GroundTruth],
    base: DefaultModel | None,
    networks: tuple[str, ...],
) -> InheritedFits:
    """Inherit the shipped categories that are scarce, and any that a `base` has and photos lack.

    A `base` keeps its own fits and not the shipped ones, since its stages go together.
    """
    shipped = read_json_record(resolve_model_folder(None) / MANIFEST_FILE, DefaultModel)
    shipped_indices = {
        label_key(name): index for index, name in enumerate(shipped.priors.category_names)
    }
    source = base or shipped
    source_indices = {}
    scarce = []
    counts = complete_object_counts(examples).tolist()
    for category, (name, count) in enumerate(zip(priors.category_names, counts, strict=True)):
        is_scarce = count < MIN_OBJECTS_TO_FIT and label_key(name) in shipped_indices
        if is_scarce or (base and count == 0):
            source_indices[category] = category if base else shipped_indices[label_key(name)]
            scarce.append(f"{name} ({count})")

    table_count = len([example for example in examples if example.tables])
    if table_count < MIN_TABLES_TO_FIT:
        source_indices[len(priors.category_names)] = len(source.category_models)
        scarce.append(f"table ({table_count})")

    note = ""
    if scarce:
        whose = "the earlier" if base else "the shipped"
        note = f"too few to fit anew, so {whose} fit is kept for {format_list(scarce)}"
        if networks != source.networks:
            note += ", all but the calibration"
    return InheritedFits(source=source, source_indices=source_indices, note=note, networks=networks)
