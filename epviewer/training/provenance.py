"""Which photos a model was fitted on, so that it is never scored on them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from epviewer.pursuit.model_folder import PROVENANCE_FILE, read_model_recipe
from epviewer.training.stage import RECIPE_STAGES, TrainingStage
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
        hashes = sorted({*self.hashes, *other.hashes})
        return TrainingPhotos(tuple(hashes), self.complete and other.complete)


@dataclass(frozen=True)
class _PhotosFile:
    stages: dict[TrainingStage, TrainingPhotos]


def read_provenance(folder: Path) -> dict[TrainingStage, TrainingPhotos]:
    """For every stage of the model's recipe, whether or not the folder has a record of it."""
    recorded = {}
    if (folder / PROVENANCE_FILE).exists():
        recorded = read_json_record(folder / PROVENANCE_FILE, _PhotosFile).stages
    unknown = TrainingPhotos(complete=False)
    return {
        stage: recorded.get(stage, unknown) for stage in RECIPE_STAGES[read_model_recipe(folder)]
    }


def write_provenance(folder: Path, stages: Mapping[TrainingStage, TrainingPhotos]) -> None:
    write_json_record(folder / PROVENANCE_FILE, _PhotosFile(dict(stages)))


def read_training_photos(folder: Path) -> TrainingPhotos:
    """The photos behind any stage of the model."""
    photos = TrainingPhotos()
    for of_stage in read_provenance(folder).values():
        photos |= of_stage
    return photos
