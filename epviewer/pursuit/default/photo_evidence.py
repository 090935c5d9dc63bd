"""What a pursuit reads from a photo besides the detectors' answers."""

from collections.abc import Callable, Sequence
from functools import cached_property
from time import perf_counter

from epviewer.geometry.arrays import Floats
from epviewer.geometry.plane.lines import PhotoLines, find_lines
from epviewer.inference.sightings.answerer import CalibrationWeights, SightingAnswerer
from epviewer.photos.decoder import Photo
from epviewer.records.masks import MaskSource, PromptReadings
from epviewer.records.prompts import SegmenterPrompt
from epviewer.records.raw_detections import PatchDetector


class _TimedMasks:
    """A `MaskSource` that counts the seconds which it takes, the look at the photo included."""

    def __init__(self, make_masks: Callable[[Photo], MaskSource], photo: Photo) -> None:
        started = perf_counter()
        self._masks = make_masks(photo)
        self.seconds = perf_counter() - started

    def read(self, prompts: Sequence[SegmenterPrompt]) -> list[PromptReadings]:
        started = perf_counter()
        readings = self._masks.read(prompts)
        self.seconds += perf_counter() - started
        return readings

    def coarse_features(self) -> Floats:
        return self._masks.coarse_features()


class PhotoEvidence:
    """A photo's straight lines and masks. Each is worked out once, when first needed."""

    def __init__(self, photo: Photo, make_masks: Callable[[Photo], MaskSource]) -> None:
        self.photo = photo
        self._make_masks = make_masks
        self._masks: _TimedMasks | None = None

    @cached_property
    def lines(self) -> PhotoLines:
        return find_lines(self.photo.pixels)

    @property
    def masks(self) -> MaskSource:
        if self._masks is None:
            self._masks = _TimedMasks(self._make_masks, self.photo)
        return self._masks

    def read_all(self) -> tuple[PhotoLines, MaskSource]:
        """Work both out now."""
        return self.lines, self.masks

    @property
    def segmenter_seconds(self) -> float:
        """What the segmenter has taken over this photo so far."""
        return self._masks.seconds if self._masks else 0.0


class PhotoAnswerer(SightingAnswerer):
    """Answers questions about a photo, and brings the rest of its evidence to the pursuit."""

    def __init__(
        self, patch_detector: PatchDetector, evidence: PhotoEvidence, weights: CalibrationWeights
    ) -> None:
        super().__init__(patch_detector, evidence.photo.frame, weights)
        self.evidence = evidence
