"""What the list of photos knows of each one."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field

from epviewer.records.plane_fit import PlaneState


@dataclass
class PhotoSummary:
    """Enough about a photo to list and filter it."""

    split: str = ""
    done: bool = False
    plane_state: PlaneState = PlaneState.NONE
    is_plane_draft: bool = False
    has_sketch: bool = False  # a shape is still being drawn
    is_drafted: bool = False  # a model has looked at it
    draft_count: int = 0  # without those that score too little to be shown
    # How many of its drafts the model expects to be wrong about. None if nothing was drafted.
    doubt: float | None = None
    box_count: int = 0  # without drafts
    shape_counts: dict[str, int] = field(default_factory=dict)  # of shapes by label, without drafts
    # What `draft_count` is counted from. The scores rise.
    draft_scores: Sequence[float] = field(default=(), compare=False, repr=False)
    unscored_draft_count: int = field(default=0, compare=False, repr=False)

    def count_drafts_from(self, threshold: float) -> None:
        """Set `draft_count` for the score from which drafts are shown."""
        faint_count = bisect_left(self.draft_scores, threshold)
        self.draft_count = self.unscored_draft_count + len(self.draft_scores) - faint_count
