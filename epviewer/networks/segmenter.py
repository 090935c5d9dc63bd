"""SAM 2, which turns clicks or a box into an object's outline."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
import transformers
from PIL import Image

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats, Pixels
from epviewer.networks.pixels import standardised, to_image_tensor
from epviewer.networks.runtime.devices import choose_device, fast_precision
from epviewer.networks.runtime.pretrained import fetch_checkpoint, loaded
from epviewer.records.prompts import SEGMENTER_REPOSITORY, SegmenterPrompt
from epviewer.util.progress import ProgressCallback

INPUT_SIDE = 1024  # pixels
MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)
MIN_PART_SHARE = 0.05  # of the largest part's area
SIMPLIFY_TOLERANCE = 0.004  # of an outline's diameter, by which it may be straightened
# Contours run through the centres of the outermost pixels, so these must be small.
MASK_UPSAMPLING = 2
MIN_PART_AREA = 16  # pixels of the upsampled mask


@dataclass(frozen=True, eq=False)
class ImageEmbedding:
    """The encoder's features of a part of a photo, which serve for any number of prompts."""

    region: Floats  # the box of the photo that it is of
    features: list[torch.Tensor]


class Segmenter:
    """SAM 2 in its two halves: `embed` is slow, and `segment` is quick."""

    def __init__(self, device: str, on_progress: ProgressCallback) -> None:
        self._device = choose_device(device)
        self._precision = fast_precision(self._device)
        folder = fetch_checkpoint(SEGMENTER_REPOSITORY, on_progress)
        on_progress("Loading the segmenter", 0, 0)
        self._network = loaded(transformers.Sam2Model, folder).eval().to(self._device)

    @torch.no_grad()
    def embed(self, pixels: Pixels, region: Floats) -> ImageEmbedding:
        """Encode a box, in pixels, of a photo of shape (height, width, 3)."""
        left, top, right, bottom = region.tolist()
        square = Image.fromarray(pixels).resize(
            (INPUT_SIDE, INPUT_SIDE), Image.Resampling.BILINEAR, (left, top, right, bottom)
        )
        batch = standardised(
            to_image_tensor(np.asarray(square), self._device), MEAN, STD, torch.float32
        )
        use_bfloat16 = self._precision is torch.bfloat16
        with torch.autocast(self._device.type, torch.bfloat16, enabled=use_bfloat16):
            features = self._network.get_image_embeddings(batch)
        return ImageEmbedding(region, [feature.float() for feature in features])

    @torch.no_grad()
    def segment(self, embedding: ImageEmbedding, prompt: SegmenterPrompt) -> list[Floats]:
        """The prompted object's parts as (n, 2) outlines in the photo's pixels, the largest first.

        There may be none.
        """
        origin = embedding.region[:2]
        scale = INPUT_SIDE / (embedding.region[2:] - origin)

        def to_input_pixels(points: Floats) -> torch.Tensor:
            return torch.from_numpy((points - origin) * scale).float().to(self._device)

        inputs = {}
        points = prompt.positive_points + prompt.negative_points
        if points:
            labels = [1] * len(prompt.positive_points) + [0] * len(prompt.negative_points)
            inputs["input_points"] = to_input_pixels(np.array(points))[None, None]
            inputs["input_labels"] = torch.tensor([[labels]], device=self._device)
        if prompt.box:
            inputs["input_boxes"] = to_input_pixels(np.array(prompt.box)).view(1, 1, 4)
        # One click may mean a part or the whole, so the network weighs three readings of it.
        is_ambiguous = len(points) == 1 and not prompt.box
        output = self._network(
            image_embeddings=embedding.features, multimask_output=is_ambiguous, **inputs
        )
        logits = output.pred_masks[0, 0, output.iou_scores.argmax()].cpu().numpy()
        return [outline / scale + origin for outline in logits_to_outlines(logits, INPUT_SIDE)]


def logits_to_outlines(logits: Floats, side: int) -> list[Floats]:
    """The outer edges of where the logits are positive, in a square of this side."""
    mask_side = MASK_UPSAMPLING * side
    mask = cv2.resize(logits, (mask_side, mask_side), interpolation=cv2.INTER_LINEAR) > 0
    contours, _ = cv2.findContours(
        mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    largest_area = max(map(cv2.contourArea, contours), default=0.0)
    min_area = max(MIN_PART_SHARE * largest_area, MIN_PART_AREA)
    outlines = []
    for contour in sorted(contours, key=cv2.contourArea, reverse=True):
        if cv2.contourArea(contour) > min_area:
            points = (contour[:, 0] + 0.5) / MASK_UPSAMPLING
            tolerance = max(SIMPLIFY_TOLERANCE * np.linalg.norm(np.ptp(points, axis=0)), 1)
            ring = np.vstack([points, points[:1]])
            outlines.append(polygons.simplify(ring, tolerance)[:-1])
    return [outline for outline in outlines if len(outline) >= 3]
