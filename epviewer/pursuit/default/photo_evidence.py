"""What a pursuit reads from a photo besides the detectors' answers."""

from collections.abc import Callable
from functools import cached_property

from epviewer.geometry.plane.lines import PhotoLines, find_lines
from epviewer.inference.sightings.answerer import CalibrationWeights, SightingAnswerer
from epviewer.photos.decoder import Photo
from epviewer.records.masks import MaskSource
from epviewer.records.raw_detections import PatchDetector


class PhotoEvidence:
    """A photo's straight lines and masks. Each is worked out once, when first needed."""

    def __init__(self, photo: Photo, make_masks: Callable[[Photo], MaskSource]) -> None:
        self.photo = photo
        self._make_masks = make_masks

    @cached_property
    def lines(self) -> PhotoLines:
        return find_lines(self.photo.pixels)

    @cached_property
    def masks(self) -> MaskSource:
        return self._make_masks(self.photo)


class PhotoAnswerer(SightingAnswerer):
    """Answers questions about a photo, and brings the rest of its evidence to the pursuit."""

    def __init__(
        self, patch_detector: PatchDetector, evidence: PhotoEvidence, weights: CalibrationWeights
    ) -> None:
        super().__init__(patch_detector, evidence.photo.frame, weights)
        self.evidence = evidence
