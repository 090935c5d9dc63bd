"""Labelled photos as ground truth: which may be trained on, and which may be scored."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from epviewer.records.labels import Label, LabelledPhoto
from epviewer.records.splits import is_held_out, split_role
from epviewer.util.errors import UserError
from epviewer.util.text import format_count, format_list

ALL_SPLITS = "all"


@dataclass(frozen=True)
class PhotoSelection:
    """The photos that are chosen for a purpose, and what the user should be told of the rest."""

    photos: list[LabelledPhoto]
    notes: list[str]  # on photos that were rightly left out
    problems: list[str]  # a line for each photo that belongs here, and cannot be used


@dataclass(frozen=True)
class Dataset:
    """The labelled photos of a project or of a COCO file."""

    source: Path
    labels: list[Label] = field(default_factory=list)  # nothing else was looked for
    photos: list[LabelledPhoto] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # a line for each entry that was skipped
    # The SHA-256 of each photo's file and, for an export's copy, that of its original too.
    hashes: Mapping[Path, frozenset[str]] = field(default_factory=dict)
    held_out_hashes: frozenset[str] = frozenset()  # also of photos that have no labels yet
    changed_paths: frozenset[Path] = frozenset()  # files that are no longer what was labelled

    def hashes_of(self, paths: Iterable[Path]) -> set[str]:
        """Every hash by which these photos are known."""
        return {digest for path in paths for digest in self.hashes[path]}

    def select_for_training(self) -> PhotoSelection:
        """The photos to train on: all but the held-out ones, and their copies under any name."""
        not_held_out = [photo for photo in self.photos if not is_held_out(photo.split)]
        photos = self._without_hashes(not_held_out, self.held_out_hashes)
        notes = []
        if held_out_count := len(self.photos) - len(not_held_out):
            notes.append(
                f"{format_count(held_out_count, 'photo')} left out, for validation or testing"
            )
        if copy_count := len(not_held_out) - len(photos):
            notes.append(
                f"{format_count(copy_count, 'photo')} left out, as identical to a held-out photo"
            )
        return self.select_unchanged(photos, notes)

    def select_for_scoring(self, split: str | None, fitted_on: Collection[str]) -> PhotoSelection:
        """The photos of a split, but for those whose hashes are in `fitted_on`.

        With no split, that is the held-out photos if there are any, and otherwise all.
        """
        split_names = self._splits_meant_by(split)
        in_split = [photo for photo in self.photos if photo.split in split_names]
        photos = self._without_hashes(in_split, fitted_on)
        notes = []
        if other_count := len(self.photos) - len(in_split):
            names = format_list(sorted(split_names))
            notes.append(f"{format_count(other_count, 'photo')} left out, to score only {names}")
        if fitted_count := len(in_split) - len(photos):
            if not photos:
                advice = "Label others, or give some the split val and train again"
                if all(map(is_held_out, split_names)):
                    advice = "They were held out only afterwards, so train again"
                raise UserError(
                    f"{self.source}: nothing to score: the model was fitted on every photo that "
                    f"was chosen ({fitted_count:,}). {advice}"
                )
            notes.append(
                f"{format_count(fitted_count, 'photo')} left out, which the model was fitted on"
            )
        return self.select_unchanged(photos, notes)

    def select_unchanged(
        self, photos: Sequence[LabelledPhoto], notes: Sequence[str] = ()
    ) -> PhotoSelection:
        """Leave out the photos whose files have changed, since their labels no longer apply."""
        problems = [
            f"{photo.path}: the file has changed since it was labelled; it was left out"
            for photo in photos
            if photo.path in self.changed_paths
        ]
        unchanged = [photo for photo in photos if photo.path not in self.changed_paths]
        return PhotoSelection(unchanged, list(notes), problems)

    def _without_hashes(
        self, photos: Sequence[LabelledPhoto], hashes: Collection[str]
    ) -> list[LabelledPhoto]:
        unwanted = set(hashes)
        return [photo for photo in photos if self.hashes[photo.path].isdisjoint(unwanted)]

    def _splits_meant_by(self, requested: str | None) -> set[str]:
        """The names of the splits that a --split option chooses.

        `val` stands for every validation split. `val2017` stands for itself, if it is there.
        """
        counts = Counter(photo.split for photo in self.photos)
        if requested is None:
            return set(filter(is_held_out, counts)) or set(counts)
        folded = requested.casefold()
        if folded == ALL_SPLITS:
            return set(counts)
        role = split_role(requested)
        by_name = {name for name in counts if name and name.casefold() == folded}
        if by_name and folded != role:
            return by_name
        by_role = {name for name in counts if role and split_role(name) == role}
        if by_role:
            return by_role
        available = [f"{name} ({count:,})" for name, count in sorted(counts.items()) if name]
        hint = (
            f"the splits are {format_list(available)}" if available else "none of them has a split"
        )
        raise UserError(
            f"{self.source}: no labelled photo is in the split {requested!r}; {hint}. "
            f"--split {ALL_SPLITS} takes every photo"
        )
