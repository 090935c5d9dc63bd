"""What an evaluation is asked to score. The window imports this without the label readers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from epviewer.pursuit.own_policy import OwnPolicy
from epviewer.pursuit.settings import PursuitSettings
from epviewer.records.external_results import ExternalResults


def default_cache_folder() -> Path:
    """Where the networks' answers are kept, unless the user names a folder for the results."""
    return platformdirs.user_cache_path("epviewer") / "answers"


@dataclass(frozen=True, kw_only=True)
class ScoringRequest:
    """Which sources to score on which photos."""

    source: Path  # a project or a COCO file
    model_folder: Path  # the detector's, which says what it was fitted on
    runs: Mapping[str, PursuitSettings]  # by name. The first is `MAIN_RUN`.
    policies: Mapping[str, OwnPolicy] = field(default_factory=dict)  # of some runs, by their names
    result_files: Sequence[Path | ExternalResults] = ()  # of other detectors
    id_file: Path | None = None  # for those that are bare lists; by default a COCO `source`
    scores_outlines: bool = True  # and tops, where the labels have any
    scores_shipped_model: bool = False  # too, if the detector has another that is comparable
    images: Path | None = None  # the folder of a COCO file's photos
    split: str | None = None
    photo_names: Mapping[Path, str] | None = None  # only these photos, under these names
    limit: int | None = None  # only the first so many
    cache_folder: Path = field(default_factory=default_cache_folder)
