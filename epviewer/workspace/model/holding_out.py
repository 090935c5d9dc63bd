"""Keeping some done photos out of training, so that there is something to score the model on."""

from dataclasses import dataclass

from epviewer.records.splits import TRAIN, VAL, is_held_out
from epviewer.util.text import format_count
from epviewer.workspace.label.random_split import SplitRecipe
from epviewer.workspace.project.photo_index import PhotoIndex

HOLD_OUT_A_FIFTH = SplitRecipe(shares={TRAIN: 4, VAL: 1})
MIN_PHOTOS_TO_SPLIT = 5  # of which a fifth is one


@dataclass(frozen=True)
class DonePhotos:
    """A project's done photos, by what training does with them."""

    count: int
    held_out_count: int
    names_without_split: list[str]

    @classmethod
    def from_index(cls, photo_index: PhotoIndex) -> "DonePhotos":
        summaries = photo_index.summaries
        splits = {name: summary.split for name, summary in summaries.items() if summary.done}
        return cls(
            count=len(splits),
            held_out_count=sum(map(is_held_out, splits.values())),
            names_without_split=[name for name, split in splits.items() if not split],
        )

    @property
    def should_hold_some_out(self) -> bool:
        """Whether training would take them all, though the user has not said that it should."""
        return not self.held_out_count and len(self.names_without_split) >= MIN_PHOTOS_TO_SPLIT

    @property
    def description(self) -> str:
        if not self.count:
            return "No photo is done yet"
        held_out = f"{self.held_out_count:,}" if self.held_out_count else "none"
        return f"{format_count(self.count, 'done photo')}, {held_out} held out"
