"""Which photos a model was fitted on, so that it is never scored on them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from epviewer.pursuit.model_folder import PROVENANCE_FILE, read_model_recipe
from epviewer.pursuit.recipe_spec import TrainingStage
from epviewer.util.files import read_json_record, write_json_record


@dataclass(frozen=True)
class TrainingPhotos:
    """The photos behind a stage or a whole model, by the SHA-256 of their files."""

    hashes: tuple[str, ...] = ()
    complete: bool = True  # or a part comes from a model that did not record its photos

    @classmethod
    def from_hashes(cls, hashes: Iterable[str]) -> "TrainingPhotos":
        return cls(tuple(sorted(hashes)))

    def __or__(self, other: "TrainingPhotos") -> "TrainingPhotos":
        hashes = tuple(sorted({*self.hashes, *other.hashes}))
        return TrainingPhotos(hashes, complete=self.complete and other.complete)


@dataclass(frozen=True)
class _PhotosFile:
    """What `PROVENANCE_FILE` holds."""

    stages: dict[TrainingStage, TrainingPhotos]


def read_provenance(folder: Path) -> dict[TrainingStage, TrainingPhotos]:
    """The photos behind every stage of the model. A stage with no record is marked incomplete."""
    recorded = {}
    if (folder / PROVENANCE_FILE).exists():
        recorded = read_json_record(folder / PROVENANCE_FILE, _PhotosFile).stages
    unknown = TrainingPhotos(complete=False)
    return {stage: recorded.get(stage, unknown) for stage in read_model_recipe(folder).spec.stages}


def write_provenance(folder: Path, stages: Mapping[TrainingStage, TrainingPhotos]) -> None:
    write_json_record(folder / PROVENANCE_FILE, _PhotosFile(dict(stages)))


def read_training_photos(folder: Path) -> TrainingPhotos:
    """The photos behind any stage of the model."""
    photos = TrainingPhotos()
    for stage_photos in read_provenance(folder).values():
        photos |= stage_photos
    return photos
