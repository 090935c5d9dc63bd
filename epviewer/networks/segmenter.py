"""SAM 2, which turns clicks or a box into an object's outline."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
import transformers
from PIL import Image

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats, Pixels
from epviewer.networks.devices import choose_device, fast_precision
from epviewer.networks.pixels import on_device, standardised
from epviewer.networks.pretrained import checkpoint, loaded
from epviewer.scene.progress import Report
from epviewer.scene.prompts import SEGMENTER, Prompt

SIDE = 1024  # of the network's input
MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
LEAST_PART = 0.05  # of the largest part's area
TOLERANCE = 0.004  # of an outline's diameter, by which it may be straightened


@dataclass(frozen=True, eq=False)
class Embedding:
    region: Floats  # the box of the photo that it is of
    features: list[torch.Tensor]


class Segmenter:
    def __init__(self, device: str, report: Report) -> None:
        self._device = choose_device(device)
        self._precision = fast_precision(self._device)
        folder = checkpoint(SEGMENTER, report)
        report("Loading the segmenter", 0, 0)
        self._network = loaded(transformers.Sam2Model, folder).eval().to(self._device)

    @torch.no_grad()
    def embed(self, pixels: Pixels, region: Floats) -> Embedding:
        x0, y0, x1, y1 = region.tolist()
        square = Image.fromarray(pixels).resize(
            (SIDE, SIDE), Image.Resampling.BILINEAR, (x0, y0, x1, y1)
        )
        batch = standardised(
            on_device(np.asarray(square), self._device), MEAN, SPREAD, torch.float32
        )
        fast = self._precision is torch.bfloat16
        with torch.autocast(self._device.type, torch.bfloat16, enabled=fast):
            features = self._network.get_image_embeddings(batch)
        return Embedding(region, [feature.float() for feature in features])

    @torch.no_grad()
    def outlines(self, embedding: Embedding, prompt: Prompt) -> list[Floats]:
        """In the photo's pixels, the largest part first. There may be none."""
        origin = embedding.region[:2]
        scale = SIDE / (embedding.region[2:] - origin)

        def scaled(points: Floats) -> torch.Tensor:
            return torch.from_numpy((points - origin) * scale).float().to(self._device)

        inputs = {}
        if points := (*prompt.on, *prompt.off):
            labels = [1] * len(prompt.on) + [0] * len(prompt.off)
            inputs["input_points"] = scaled(np.array(points))[None, None]
            inputs["input_labels"] = torch.tensor([[labels]], device=self._device)
        if prompt.box:
            inputs["input_boxes"] = scaled(np.array(prompt.box)).view(1, 1, 4)
        # One click may mean a part or the whole, so the network weighs three readings of it.
        ambiguous = len(points) == 1 and not prompt.box
        found = self._network(
            image_embeddings=embedding.features, multimask_output=ambiguous, **inputs
        )
        logits = found.pred_masks[0, 0, found.iou_scores.argmax()].cpu().numpy()
        return [outline / scale + origin for outline in mask_outlines(logits, SIDE)]


def mask_outlines(logits: Floats, side: int) -> list[Floats]:
    """The outer edges of where the logits are positive, in a square of this side."""
    fine = 2  # contours run through the centres of the outermost pixels, so these must be small
    mask = cv2.resize(logits, (fine * side, fine * side), interpolation=cv2.INTER_LINEAR) > 0
    contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    ranked = sorted(contours[0], key=cv2.contourArea, reverse=True)
    outlines = []
    for contour in ranked:
        if cv2.contourArea(contour) > max(LEAST_PART * cv2.contourArea(ranked[0]), 16):
            points = (contour[:, 0] + 0.5) / fine
            tolerance = max(TOLERANCE * np.linalg.norm(np.ptp(points, axis=0)), 1)
            outlines.append(polygons.simplified(np.vstack([points, points[:1]]), tolerance)[:-1])
    return [outline for outline in outlines if len(outline) >= 3]
