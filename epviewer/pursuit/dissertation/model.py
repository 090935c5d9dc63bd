"""A model of the dissertation's recipe, without its networks."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import safetensors.numpy

from epviewer.geometry import annocells
from epviewer.geometry.arrays import Floats
from epviewer.geometry.tops import Top
from epviewer.inference.likelihood import DataModels
from epviewer.inference.state import Lattice, lattice_of
from epviewer.priors.field import Field
from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.folder import FIELDS, MANIFEST
from epviewer.scene.errors import UserError, cause
from epviewer.scene.files import read_record, replacing
from epviewer.scene.stored_names import stored_as


@stored_as(
    "Manifest",
    format="format",
    recipe="recipe",
    trunk="trunk",
    priors="priors",
    data_models="data_models",
)
@dataclass(frozen=True)
class Manifest:
    format: Literal[1]
    recipe: Literal["dissertation"]
    trunk: str
    priors: PriorParameters
    data_models: DataModels

    def __post_init__(self) -> None:
        count, models = len(self.priors.categories), self.data_models
        shapes = np.shape(models.by_annoint), np.shape(models.by_case)
        scales = annocells.SCALE_CASE_COUNT, len(annocells.SCALE_RATIOS)
        if shapes != ((2**count, count + 1), scales):
            raise ValueError(f"the data models are not for {count} categories")


@dataclass(frozen=True, eq=False)
class SceneModel:
    """All that a pursuit needs besides the answers."""

    priors: PriorParameters
    fields: tuple[Field, ...]  # from the smallest table up
    data_models: DataModels

    @cached_property
    def lattices(self) -> tuple[Lattice, ...]:
        return tuple(map(lattice_of, self.fields))

    @cached_property
    def table_weights(self) -> Floats:
        return self.priors.table.square_weights([field.layout.side for field in self.fields])


def read_manifest(folder: Path) -> Manifest:
    return read_record(folder / MANIFEST, Manifest)


def read_scene_model(folder: Path) -> SceneModel:
    manifest = read_manifest(folder)
    fields = read_fields(folder / FIELDS, manifest.priors)
    return SceneModel(manifest.priors, fields, manifest.data_models)


def read_fields(path: Path, priors: PriorParameters) -> tuple[Field, ...]:
    try:
        stored = safetensors.numpy.load(path.read_bytes())
        fields = tuple(
            Field(priors.field_layout(Top(float(side), float(side))), stored[side])
            for side in sorted(stored, key=float)
        )
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        raise UserError(f"{path}: cannot read the fields: {cause(error)}") from error
    if not fields or any(field.weights.shape != (field.layout.group_count,) for field in fields):
        raise UserError(f"{path}: the fields were learned for another graph; train the model again")
    return fields


def write_fields(path: Path, fields: tuple[Field, ...]) -> None:
    with replacing(path) as draft:
        by_side = {f"{field.layout.side:.2f}": field.weights for field in fields}
        draft.write_bytes(safetensors.numpy.save(by_side))
