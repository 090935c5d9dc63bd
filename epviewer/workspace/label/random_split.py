"""Splitting photos at random, so that the copies of one photo are never on both sides."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from epviewer.photos.duplicates import Fingerprint, group_duplicates
from epviewer.photos.fingerprint_cache import read_fingerprints
from epviewer.records.project import PhotoEntry
from epviewer.records.random_splits import deal_splits
from epviewer.records.splits import split_role, strictest_split
from epviewer.store.edits import RecordChange
from epviewer.store.project import Project
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count, format_list
from epviewer.workspace.label.photo_edits import PhotosEdit
from epviewer.workspace.project.bulk_editor import BulkPlan


@dataclass(frozen=True)
class SplitRecipe:
    """How to split. The same recipe splits the same photos alike, whatever they are called."""

    shares: Mapping[str, float]  # by split; they need not add up to anything
    seed: int = 0


class RandomSplit(PhotosEdit):
    """Deals photos out to splits. One with a copy that keeps its split joins that copy."""

    def __init__(
        self,
        names: Sequence[str],
        stored_names: Collection[str],
        names_with_splits: Collection[str],
        recipe: SplitRecipe,
    ) -> None:
        super().__init__(names, stored_names)
        self._recipe = recipe
        self._compared_names = sorted({*names, *names_with_splits})
        self._fingerprints: dict[str, Fingerprint] = {}

    @property
    def size(self) -> int:
        return len(self._compared_names)

    @property
    def needs_files(self) -> bool:
        return True

    def read_files(self, folder: Path, on_progress: ProgressCallback) -> None:
        super().read_files(folder, on_progress)
        self._fingerprints = read_fingerprints(folder, self._compared_names, on_progress)

    def plan(self, project: Project) -> BulkPlan:
        chosen = self.entries(project)
        stored = project.records(PhotoEntry)
        others = [entry for entry in stored if entry.split and entry.path not in chosen]
        entries = sorted(
            [*chosen.values(), *others], key=lambda entry: (entry.hash or "", entry.path)
        )
        index_groups = group_duplicates(
            [entry.hash for entry in entries],
            [self._fingerprints.get(entry.path) for entry in entries],
        )

        splits: dict[str, str] = {}  # by photo
        free_groups = []
        copy_count = 0
        for indices in sorted(index_groups):
            group = [entries[index] for index in indices]
            names = [entry.path for entry in group if entry.path in chosen]
            kept = strictest_split(entry.split for entry in group if entry.path not in chosen)
            if kept:
                splits |= dict.fromkeys(names, kept)
            else:
                free_groups.append(names)
            copy_count += len(names) if kept else len(names) - 1
        dealt = deal_splits(
            [len(names) for names in free_groups],
            self._recipe.shares,
            np.random.default_rng(self._recipe.seed),
            Counter(split_role(split) or split for split in splits.values()),
        )
        for names, split in zip(free_groups, dealt, strict=True):
            splits |= dict.fromkeys(names, split)

        changes = [
            RecordChange(entry, replace(entry, split=splits[name]))
            for name, entry in chosen.items()
            if entry.split != splits[name]
        ]
        title = (
            f"Split {format_count(len(chosen), 'photo')} at random, with seed {self._recipe.seed}"
        )
        return self.finish_plan(title, changes, _message(Counter(splits.values()), copy_count))


def _message(counts: Counter[str], copy_count: int) -> str:
    parts = [f"{count:,} in {split}" for split, count in counts.most_common()]
    message = f"Put {format_list(parts)}" if parts else "No photo could be split"
    if copy_count:
        message += f"; {format_count(copy_count, 'duplicate')} stayed with the original"
    return message
