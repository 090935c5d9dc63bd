"""What the segmenter is asked."""

from dataclasses import dataclass

from epviewer.scene.labels import Points

SEGMENTER = "facebook/sam2.1-hiera-tiny"


@dataclass(frozen=True)
class Prompt:
    """In the photo's pixels."""

    on: Points = ()  # the object
    off: Points = ()
    box: Points = ()  # its top left and bottom right, or none
