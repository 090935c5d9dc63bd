"""Running some detectors on annocells, and sorting the names that they give into categories."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from time import perf_counter
from uuid import uuid4

import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Bools, Floats
from epviewer.networks.detectors.blame import blaming
from epviewer.networks.detectors.catalogue import built_in_checkpoints, load_network
from epviewer.networks.detectors.interface import DetectorNetwork, NamedBoxes
from epviewer.networks.detectors.patches import AnnocellPatches
from epviewer.networks.runtime.devices import CPU, BatchRunner
from epviewer.networks.runtime.download import downloading_together
from epviewer.photos.decoder import Photo
from epviewer.records.labels import label_key
from epviewer.records.network_choice import NetworkChoice
from epviewer.records.raw_detections import PatchDetector, RawDetections
from epviewer.util.progress import ProgressCallback

CACHE_VERSION = 4  # raise it with any change to the raw detections, which are cached by it
IDENTITY_DIGITS = 12
MIN_SCORE = 0.01  # a box with no higher score is dropped
MAX_BOXES = 600  # of one network in one patch: the best are kept
SCORE_TOLERANCE = 0.01  # half precision may round a score to just over 1
GPU_BATCH_SIZE = 16  # on a CPU a batch is no quicker


class DetectorEnsemble:
    """Detectors that all look at every patch."""

    def __init__(
        self,
        choices: Sequence[NetworkChoice],
        vocabulary: Sequence[Sequence[str]],
        distractors: Sequence[str],
        device: str,
        on_progress: ProgressCallback,
    ) -> None:
        """`vocabulary` has the words for each category and a table; `distractors`, for others."""
        words = [word for synonyms in (*vocabulary, distractors) for word in synonyms]
        self.names = [choice.name for choice in choices]
        with downloading_together(built_in_checkpoints(choices)):
            self.networks = [load_network(choice, words, device, on_progress) for choice in choices]
        self.is_open_vocabulary = np.array([one.is_open_vocabulary for one in self.networks])
        self.run_batches = BatchRunner(1 if device == CPU else GPU_BATCH_SIZE)
        self._other_column = len(vocabulary)
        self._columns = {
            label_key(word): column
            for column, synonyms in enumerate(vocabulary)
            for word in synonyms
        }
        identities = [network.identity for network in self.networks]
        self.is_repeatable = all(identities)  # so its outputs may be kept for another run
        key = ascii((CACHE_VERSION, identities, [list(row) for row in vocabulary], distractors))
        digest = hashlib.sha256(key.encode()).hexdigest() if self.is_repeatable else uuid4().hex
        self.identity = digest[:IDENTITY_DIGITS]

    def can_name(self) -> Bools:
        """Whether each network can name each category and the table: (networks, categories + 1)."""
        can_name = np.ones((len(self.networks), self._other_column), bool)
        for row, network in zip(can_name, self.networks, strict=True):
            if network.known_names is not None:
                row[:] = np.isin(range(len(row)), self._columns_of(network.known_names))
        return can_name

    def make_patch_detector(self, photo: Photo) -> PatchDetector:
        """A function from annocells of this photo to the raw detections in each."""
        patches = AnnocellPatches(photo)
        return lambda cells: self._detect(patches, cells) if cells else []

    def _detect(self, patches: AnnocellPatches, cells: Sequence[int]) -> list[RawDetections]:
        started = perf_counter()
        by_network = []
        for name, network in zip(self.names, self.networks, strict=True):
            with blaming(name):
                by_network.append(self._run_network(network, patches, cells))
        seconds_per_cell = (perf_counter() - started) / len(cells)

        detections = []
        for cell in cells:
            rows = [rows_by_cell[cell] for rows_by_cell in by_network]
            networks = np.repeat(np.arange(len(rows)), [len(some_rows) for some_rows in rows])
            patch_boxes, scores = np.hsplit(np.vstack(rows), [4])
            unit_boxes = patches.to_unit_square(cell, patch_boxes)
            is_visible = boxes.area(unit_boxes) > 0
            detections.append(
                RawDetections(
                    networks=networks[is_visible],
                    boxes=unit_boxes[is_visible],
                    scores=scores[is_visible].astype(np.float32),
                    seconds=seconds_per_cell,
                    is_open_vocabulary=self.is_open_vocabulary,
                )
            )
        return detections

    def _run_network(
        self, network: DetectorNetwork, patches: AnnocellPatches, cells: Sequence[int]
    ) -> dict[int, Floats]:
        """Each cell's `_to_rows`. Patches of one size go through together."""
        cells_by_size = defaultdict(list)
        for cell in cells:
            is_whole_photo = bool(annocells.LEVELS[cell] == 0)
            cells_by_size[network.input_size(*patches.size(cell), is_whole_photo)].append(cell)

        rows_by_cell = {}
        for size, same_size_cells in cells_by_size.items():

            def detect_batch(batch: Sequence[int], size: tuple[int, int] = size) -> None:
                outputs = network.detect([patches.cut(cell, *size) for cell in batch])
                for cell, found in zip(batch, outputs, strict=True):
                    rows_by_cell[cell] = self._to_rows(found, network)

            self.run_batches(detect_batch, same_size_cells)
        return rows_by_cell

    def _to_rows(self, found: NamedBoxes, network: DetectorNetwork) -> Floats:
        """Rows of a box and its scores: by category, for the table, and for anything else."""
        _check_sense(found)
        columns = np.array(self._columns_of(found.names), int)
        combine = np.sum if network.has_exclusive_names else np.max
        scores = np.zeros((len(found.boxes), self._other_column + 1))
        for column in np.unique(columns):
            scores[:, column] = combine(found.scores[:, columns == column], axis=1).clip(0, 1)
        best_scores = scores.max(axis=1)
        best = np.argsort(-best_scores, kind="stable")[:MAX_BOXES]
        kept = np.sort(best[best_scores[best] >= MIN_SCORE])
        return np.hstack([found.boxes[kept], scores[kept]])

    def _columns_of(self, names: Sequence[str]) -> list[int]:
        return [self._columns.get(label_key(name), self._other_column) for name in names]


def _check_sense(found: NamedBoxes) -> None:
    """Raise ValueError, with the cause, unless these are boxes with scores."""
    if not (np.isfinite(found.boxes).all() and np.isfinite(found.scores).all()):
        raise ValueError("it gave a box or a score that is no finite number")
    wrong_scores = found.scores[(found.scores < 0) | (found.scores > 1 + SCORE_TOLERANCE)]
    if len(wrong_scores):
        raise ValueError(f"it gave a score of {wrong_scores[0]:g}, and scores run from 0 to 1")
    if (found.boxes[:, 2:] < found.boxes[:, :2]).any():
        raise ValueError("it gave a box that ends before it begins: give left, top, right, bottom")
