"""What the segmenter is asked."""

from dataclasses import dataclass

from epviewer.records.labels import Points

SEGMENTER_REPOSITORY = "facebook/sam2.1-hiera-tiny"


@dataclass(frozen=True)
class SegmenterPrompt:
    """Clicks and a box that point out one object, in the photo's pixels."""

    positive_points: Points = ()  # on the object
    negative_points: Points = ()  # off it
    box: Points = ()  # its top left and bottom right, or none
    # A box that holds the object, or none. It says nothing of its extent, and only saves time.
    within: Points = ()
