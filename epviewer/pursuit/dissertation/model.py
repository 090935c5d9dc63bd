"""A model of the dissertation's recipe, without its networks."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import safetensors.numpy

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.mrf.data_models import DataModels
from epviewer.inference.mrf.state import FieldLattice, build_lattice
from epviewer.priors.field import MarkovField
from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.model_folder import FIELDS_FILE, MANIFEST_FILE
from epviewer.util.errors import UserError, cause
from epviewer.util.files import atomic_write, read_json_record
from epviewer.util.stored_names import stored_as


@stored_as(
    "Manifest",
    format="format",
    recipe="recipe",
    trunk="trunk",
    priors="priors",
    data_models="data_models",
)
@dataclass(frozen=True)
class DissertationManifest:
    """What `model.json` holds. The fields and the heads have files of their own."""

    format: Literal[1]
    recipe: Literal["dissertation"]
    trunk: str  # its name in `TRUNKS`
    priors: PriorParameters
    data_models: DataModels

    def __post_init__(self) -> None:
        count = len(self.priors.categories)
        annoint_shape = (2**count, count + 1)
        scale_shape = (annocells.SCALE_CASE_COUNT, len(annocells.SCALE_RATIOS))
        if (
            np.shape(self.data_models.annoint_alphas) != annoint_shape
            or np.shape(self.data_models.scale_case_alphas) != scale_shape
        ):
            raise ValueError(f"the data models are not for {count} categories")

    @classmethod
    def create(
        cls, *, trunk: str, priors: PriorParameters, data_models: DataModels
    ) -> "DissertationManifest":
        """A manifest in the current format."""
        return cls(
            format=1, recipe="dissertation", trunk=trunk, priors=priors, data_models=data_models
        )


@dataclass(frozen=True, eq=False)
class DissertationModel:
    """All that a pursuit needs besides the answers."""

    priors: PriorParameters
    fields: tuple[MarkovField, ...]  # for square tables, from the smallest up
    data_models: DataModels

    @cached_property
    def lattices(self) -> tuple[FieldLattice, ...]:
        """The fields, in the form that the sampler reads."""
        return tuple(map(build_lattice, self.fields))

    @cached_property
    def table_weights(self) -> Floats:
        """The prior probability of each field's size of table."""
        return self.priors.table.square_weights([field.layout.side for field in self.fields])


def read_manifest(folder: Path) -> DissertationManifest:
    return read_json_record(folder / MANIFEST_FILE, DissertationManifest)


def read_dissertation_model(folder: Path) -> DissertationModel:
    manifest = read_manifest(folder)
    fields = read_fields(folder / FIELDS_FILE, manifest.priors)
    return DissertationModel(manifest.priors, fields, manifest.data_models)


def read_fields(path: Path, priors: PriorParameters) -> tuple[MarkovField, ...]:
    """The stored fields, from the smallest table up. They must have been learned for `priors`."""
    fields = []
    try:
        weights_by_side = safetensors.numpy.load(path.read_bytes())
        for side in sorted(weights_by_side, key=float):
            layout = priors.field_layout(TableShape(float(side), float(side)))
            fields.append(MarkovField(layout, weights_by_side[side]))
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        raise UserError(f"{path}: cannot read the fields: {cause(error)}") from error
    if not fields or any(field.weights.shape != (field.layout.group_count,) for field in fields):
        raise UserError(f"{path}: the fields were learned for another graph; train the model again")
    return tuple(fields)


def write_fields(path: Path, fields: tuple[MarkovField, ...]) -> None:
    """Store each field's weights under its table's side in metres."""
    weights_by_side = {f"{field.layout.side:.2f}": field.weights for field in fields}
    with atomic_write(path) as temporary:
        temporary.write_bytes(safetensors.numpy.save(weights_by_side))
