"""SAM 2 (Ravi and others, 2024), which turns clicks or a box into an object's mask."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats, Ints, Pixels
from epviewer.networks.pixels import resize_pixels
from epviewer.networks.runtime.definition import NetworkDefinition
from epviewer.networks.runtime.devices import choose_device
from epviewer.networks.runtime.download import Checkpoint, HubCheckpoint
from epviewer.networks.runtime.runner import NetworkRunner, load_runner
from epviewer.records.masks import MaskReading, MaskSource, PromptReadings
from epviewer.records.prompts import SEGMENTER_REPOSITORY, SegmenterPrompt
from epviewer.util.progress import ProgressCallback

CHECKPOINT = HubCheckpoint(SEGMENTER_REPOSITORY, "de431c4043854a71d8101e17995dfe596bf101a5")
INPUT_SIDE = 1024  # pixels
# Coarse cells round a prompt's box that the decoder sees, at least. Against seeing all, that takes
# a sixth of the time, and costs 0.008 of mask AP.
WINDOW_MARGIN = 8
WINDOW_STEP = 4  # a window's sides are multiples of this: each new size costs a CPU time
# What SAM 2 calls the points of a prompt.
NEGATIVE_LABEL = 0
POSITIVE_LABEL = 1
CORNER_LABELS = (2, 3)
# A mask is in doubt if its area changes much when the logits' threshold moves a little.
STABILITY_SHIFT = 0.05
MIN_STABILITY = 0.98


def encoder_definition(
    checkpoint: Checkpoint = CHECKPOINT, side: int = INPUT_SIDE, use_int8: bool = True
) -> NetworkDefinition:
    """The slow half, for square pictures of `side` pixels, which is a multiple of 32."""
    return NetworkDefinition(
        name="SAM 2's encoder",
        module="epviewer.networks.segmenter_modules:EncoderModule",
        checkpoint=checkpoint,
        options={"side": side},
        use_int8=use_int8,
    )


def decoder_definition(
    checkpoint: Checkpoint = CHECKPOINT, side: int = INPUT_SIDE
) -> NetworkDefinition:
    """The quick half, for the features of an encoder of this `side`."""
    return NetworkDefinition(
        name="SAM 2's decoder",
        module="epviewer.networks.segmenter_modules:DecoderModule",
        checkpoint=checkpoint,
        options={"side": side},
    )


@dataclass(frozen=True, eq=False)
class ImageEmbedding:
    """The encoder's features of a part of a photo, which serve for any number of prompts."""

    region: Floats  # the box of the photo that it is of
    features: list[Floats]  # fine, medium and coarse, each (1, channels, rows, columns)


class Segmenter:
    """SAM 2 in its two halves: `embed` is slow, and `segment` is quick."""

    def __init__(
        self,
        device: str,
        on_progress: ProgressCallback,
        checkpoint: Checkpoint = CHECKPOINT,
        side: int = INPUT_SIDE,
        use_int8: bool = True,
    ) -> None:
        device = choose_device(device)
        encoder = encoder_definition(checkpoint, side, use_int8)
        decoder = decoder_definition(checkpoint, side)
        self.identity = ascii((encoder.identity, decoder.identity))
        self._side = side
        self._encode = load_runner(encoder, device, on_progress)
        self._decode = load_runner(decoder, device, on_progress)

    def embed(self, pixels: Pixels, region: Floats) -> ImageEmbedding:
        """Encode a box, in pixels, of a photo of shape (height, width, 3)."""
        height, width, _ = pixels.shape
        left, top = np.clip(np.floor(region[:2]), 0, (width - 1, height - 1)).astype(int)
        right, bottom = np.clip(np.ceil(region[2:]), (left + 1, top + 1), (width, height))
        part = pixels[top : int(bottom), left : int(right)]
        features = self._encode(resize_pixels(part, self._side, self._side)[None])
        return ImageEmbedding(np.array([left, top, right, bottom], float), features)

    def mask_source(self, pixels: Pixels) -> MaskSource:
        """Encode a whole photo of shape (height, width, 3), for any number of prompts."""
        height, width, _ = pixels.shape
        return EmbeddedPhoto(self._decode, self.embed(pixels, np.array([0, 0, width, height])))

    def segment(self, embedding: ImageEmbedding, prompt: SegmenterPrompt) -> list[Floats]:
        """The prompted object's parts as (n, 2) outlines in the photo's pixels, the largest first.

        There may be none.
        """
        readings = EmbeddedPhoto(self._decode, embedding).read_in_full(prompt)
        # One click may mean a part or the whole, so the network weighs three readings of it.
        is_one_click = len(prompt.positive_points + prompt.negative_points) == 1 and not prompt.box
        if is_one_click or not _is_stable(readings.single):
            return readings.best_alternative.polygons()
        return readings.single.polygons()


class EmbeddedPhoto:
    """A `MaskSource`. For a prompt with a box, the decoder is given only the features near it."""

    def __init__(self, decode: NetworkRunner, embedding: ImageEmbedding) -> None:
        self._decode = decode
        self._embedding = embedding
        self._grid_side = embedding.features[-1].shape[-1]

    def read(self, prompts: Sequence[SegmenterPrompt]) -> list[PromptReadings]:
        return [
            self._read_near_box(prompt)
            if prompt.box or prompt.within
            else self.read_in_full(prompt)
            for prompt in prompts
        ]

    def coarse_features(self) -> Floats:
        return np.asarray(self._embedding.features[-1][0], np.float32)

    def read_in_full(self, prompt: SegmenterPrompt) -> PromptReadings:
        """The readings from all of the features, just as SAM 2 gives them."""
        return self._read(prompt, np.array([0, 0, self._grid_side, self._grid_side]))

    def _read_near_box(self, prompt: SegmenterPrompt) -> PromptReadings:
        points = np.array(prompt.positive_points + prompt.box + prompt.within)
        in_cells = self._to_unit(points) * self._grid_side
        return self._read(prompt, _window_round(in_cells, self._grid_side))

    def _to_unit(self, points: Floats) -> Floats:
        region = self._embedding.region
        return np.asarray((points - region[:2]) / boxes.sides(region), np.float32)

    def _read(self, prompt: SegmenterPrompt, window: Ints) -> PromptReadings:
        """The readings over a window, which is a box of coarse cells."""
        points, labels = _labelled_points(prompt)
        features = [self._crop(level, window) for level in self._embedding.features]
        rows = np.arange(window[1], window[3], dtype=np.int64)
        columns = np.arange(window[0], window[2], dtype=np.int64)
        logits, scores = self._decode(*features, rows, columns, self._to_unit(points), labels)
        cell_size = boxes.sides(self._embedding.region) / self._grid_side
        region = (self._embedding.region[:2] + window.reshape(2, 2) * cell_size).ravel()
        single, *alternatives = (
            MaskReading(logits=mask, region=region, score=float(score))
            for mask, score in zip(logits, scores, strict=True)
        )
        return PromptReadings(single=single, alternatives=tuple(alternatives))

    def _crop(self, features: Floats, window: Ints) -> Floats:
        left, top, right, bottom = window * (features.shape[-1] // self._grid_side)
        return np.ascontiguousarray(features[..., top:bottom, left:right], np.float32)


def _labelled_points(prompt: SegmenterPrompt) -> tuple[Floats, Ints]:
    """A prompt's clicks and corners, of shape (n, 2), and what each is."""
    labels = [POSITIVE_LABEL] * len(prompt.positive_points)
    labels += [NEGATIVE_LABEL] * len(prompt.negative_points)
    if prompt.box:
        labels += CORNER_LABELS
    points = prompt.positive_points + prompt.negative_points + prompt.box
    return np.array(points, float).reshape(-1, 2), np.array(labels, np.int64)


def _window_round(points: Floats, grid_side: int) -> Ints:
    """A box of whole coarse cells that holds the points, which are in cells, with a margin."""
    box = boxes.bounding_box(points)
    steps = np.ceil((boxes.sides(box) + 2 * WINDOW_MARGIN) / WINDOW_STEP)
    sides = np.minimum(steps * WINDOW_STEP, grid_side)
    first = np.clip(np.round(boxes.centres(box) - sides / 2), 0, grid_side - sides)
    return np.concatenate([first, first + sides]).astype(int)


def _is_stable(reading: MaskReading) -> bool:
    sure_area = np.count_nonzero(reading.logits > STABILITY_SHIFT)
    possible_area = np.count_nonzero(reading.logits > -STABILITY_SHIFT)
    return bool(sure_area >= MIN_STABILITY * possible_area)
