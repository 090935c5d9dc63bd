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
    """The photos that are chosen for a purpose, and what the user should hear of the rest."""

    photos: list[LabelledPhoto]
    notes: list[str]  # on photos that were rightly left out
    problems: list[str]  # a line for each photo that belongs here, and cannot be used


@dataclass(frozen=True)
class Dataset:
    """The labelled photos of a project or of a COCO file."""

    source: Path
    labels: list[Label] = field(default_factory=list)  # nothing else was looked for
    photos: list[LabelledPhoto] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # a line for each entry that was set aside
    # The SHA-256 of each photo's file and, for an export's copy, that of its original too.
    hashes: Mapping[Path, frozenset[str]] = field(default_factory=dict)
    held_out_hashes: frozenset[str] = frozenset()  # also of photos that have no labels yet
    changed_paths: frozenset[Path] = frozenset()  # files that are no longer what was labelled

    def hashes_of(self, paths: Iterable[Path]) -> set[str]:
        return {digest for path in paths for digest in self.hashes[path]}

    def select_for_training(self) -> PhotoSelection:
        """Neither the held-out photos, nor their copies under other names or splits."""
        others = [photo for photo in self.photos if not is_held_out(photo.split)]
        photos = self._without(others, self.held_out_hashes)
        notes = []
        if held_out := len(self.photos) - len(others):
            notes.append(f"{format_count(held_out, 'photo')} left out, for validation or testing")
        if copies := len(others) - len(photos):
            notes.append(
                f"{format_count(copies, 'photo')} left out, as identical to a held-out photo"
            )
        return self.select_unchanged(photos, notes)

    def select_for_scoring(self, split: str | None, fitted_on: Collection[str]) -> PhotoSelection:
        """The photos of a split, but for those whose hashes are in `fitted_on`.

        With no split, that is the held-out photos if there are any, and otherwise all.
        """
        wanted = self._splits_meant_by(split)
        in_split = [photo for photo in self.photos if photo.split in wanted]
        photos = self._without(in_split, fitted_on)
        notes = []
        if others := len(self.photos) - len(in_split):
            names = format_list(sorted(wanted))
            notes.append(f"{format_count(others, 'photo')} left out, to score only {names}")
        if fitted := len(in_split) - len(photos):
            if not photos:
                raise UserError(
                    f"{self.source}: nothing to score: the model was fitted on every photo that "
                    f"was chosen ({fitted:,}). Label others, or give some the split val and "
                    "train again"
                )
            notes.append(f"{format_count(fitted, 'photo')} left out, which the model was fitted on")
        return self.select_unchanged(photos, notes)

    def select_unchanged(
        self, photos: Sequence[LabelledPhoto], notes: Sequence[str] = ()
    ) -> PhotoSelection:
        """Labels say nothing of a file that changed after they were made."""
        problems = [
            f"{photo.path}: the file has changed since it was labelled; it was left out"
            for photo in photos
            if photo.path in self.changed_paths
        ]
        kept = [photo for photo in photos if photo.path not in self.changed_paths]
        return PhotoSelection(kept, list(notes), problems)

    def _without(
        self, photos: Sequence[LabelledPhoto], hashes: Collection[str]
    ) -> list[LabelledPhoto]:
        unwanted = set(hashes)
        return [photo for photo in photos if self.hashes[photo.path].isdisjoint(unwanted)]

    def _splits_meant_by(self, asked: str | None) -> set[str]:
        """`val` stands for every validation split. `val2017` stands for itself, if it is there."""
        counts = Counter(photo.split for photo in self.photos)
        if asked is None:
            return set(filter(is_held_out, counts)) or set(counts)
        key = asked.casefold()
        if key == ALL_SPLITS:
            return set(counts)
        meaning = split_role(asked)
        by_name = {name for name in counts if name and name.casefold() == key}
        by_meaning = {name for name in counts if meaning and split_role(name) == meaning}
        if by_name and key != meaning:
            return by_name
        if by_meaning:
            return by_meaning
        known = [f"{name} ({count:,})" for name, count in sorted(counts.items()) if name]
        offer = f"the splits are {format_list(known)}" if known else "none of them has a split"
        raise UserError(
            f"{self.source}: no labelled photo is in the split {asked!r}; {offer}. "
            f"--split {ALL_SPLITS} takes every photo"
        )
