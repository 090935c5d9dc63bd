"""Which photos a model was fitted on, so that it is never scored on them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from epviewer.pursuit.folder import PHOTOS, recipe_of
from epviewer.scene.files import read_record, write_record
from epviewer.training.stage import STAGES, Stage


@dataclass(frozen=True)
class FittedOn:
    """The photos behind a stage or a whole model, by the SHA-256 of their files."""

    hashes: tuple[str, ...] = ()
    complete: bool = True  # or a part comes from a model that did not record its photos

    @classmethod
    def of(cls, hashes: Iterable[str]) -> "FittedOn":
        return cls(tuple(sorted(hashes)))

    def __or__(self, other: "FittedOn") -> "FittedOn":
        hashes = sorted({*self.hashes, *other.hashes})
        return FittedOn(tuple(hashes), self.complete and other.complete)


@dataclass(frozen=True)
class _PhotosFile:
    stages: dict[Stage, FittedOn]


def read_provenance(folder: Path) -> dict[Stage, FittedOn]:
    """For every stage of the model's recipe, whether or not the folder has a record of it."""
    recorded = {}
    if (folder / PHOTOS).exists():
        recorded = read_record(folder / PHOTOS, _PhotosFile).stages
    unknown = FittedOn(complete=False)
    return {stage: recorded.get(stage, unknown) for stage in STAGES[recipe_of(folder)]}


def write_provenance(folder: Path, stages: Mapping[Stage, FittedOn]) -> None:
    write_record(folder / PHOTOS, _PhotosFile(dict(stages)))


def fitted_on(folder: Path) -> FittedOn:
    """The photos behind any stage of the model."""
    photos = FittedOn()
    for of_stage in read_provenance(folder).values():
        photos |= of_stage
    return photos
