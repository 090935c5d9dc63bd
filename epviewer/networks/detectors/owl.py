"""OWL-ViT (Minderer and others, 2022), which finds whatever it is given words for."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from epviewer.geometry.arrays import Floats, Pixels
from epviewer.networks.detectors.interface import DetectorNetwork, NamedBoxes, corner_boxes
from epviewer.networks.runtime.build_cache import cached_build
from epviewer.networks.runtime.child_process import run_in_child
from epviewer.networks.runtime.definition import NetworkDefinition
from epviewer.networks.runtime.download import CONFIG_FILE, WEIGHTS_FILE, HubCheckpoint
from epviewer.networks.runtime.runner import load_runner
from epviewer.util.progress import ProgressCallback

MODULE = "epviewer.networks.detectors.owl_module"
TOKENIZER_FILES = ("vocab.json", "merges.txt", "tokenizer_config.json", "special_tokens_map.json")
CHECKPOINT = HubCheckpoint(
    repository="google/owlvit-base-patch32",
    revision="cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    files=(CONFIG_FILE, *TOKENIZER_FILES, WEIGHTS_FILE),
)
DEFINITION = NetworkDefinition(
    name="OWL-ViT", module=f"{MODULE}:OwlModule", checkpoint=CHECKPOINT, use_int8=True
)
QUERIES_FILE = "queries.npy"
# In pixels.
TOKEN_SIDE = 32
FULL_SIDE = 768  # at which it was trained
WHOLE_PHOTO_SIDE = 576  # the full side takes twice as long, and finds no more
PATCH_SIDE = 448


class Owl(DetectorNetwork):
    is_open_vocabulary = True

    def __init__(
        self,
        words: Sequence[str],
        device: str,
        on_progress: ProgressCallback,
        definition: NetworkDefinition = DEFINITION,
    ) -> None:
        self.identity = definition.identity
        self._run = load_runner(definition, device, on_progress)
        self._words = list(words)
        self._queries = _embed_words(self._words, definition, on_progress)

    def input_size(self, width: int, height: int, is_whole_photo: bool) -> tuple[int, int]:
        """A square of whole tokens. It was trained on photos that were stretched to a square."""
        side = min(WHOLE_PHOTO_SIDE if is_whole_photo else PATCH_SIDE, max(width, height))
        side = max(side - side % TOKEN_SIDE, TOKEN_SIDE)
        return side, side

    def detect(self, patches: Sequence[Pixels]) -> list[NamedBoxes]:
        centred_boxes, scores = self._run(np.stack(patches), self._queries)
        patch_boxes = corner_boxes(centred_boxes) * FULL_SIDE / len(patches[0])
        return [
            NamedBoxes(self._words, patch_boxes[index], scores[index])
            for index in range(len(patches))
        ]


def _embed_words(
    words: list[str], definition: NetworkDefinition, on_progress: ProgressCallback
) -> Floats:
    """A query for each word. They are cached, so only new words load the network for text."""
    phrases = [f"a {word}" for word in words]

    def embed_into(folder: Path) -> None:
        arguments = {
            "checkpoint_folder": str(definition.checkpoint.fetch(on_progress)),
            "phrases": phrases,
            "file": str(folder / QUERIES_FILE),
        }
        task = f"Giving {definition.name} its words"
        run_in_child(f"{MODULE}:embed_phrases", arguments, task, on_progress)

    key = ascii((definition.identity, phrases))
    return np.asarray(np.load(cached_build("words", key, embed_into, on_progress) / QUERIES_FILE))
