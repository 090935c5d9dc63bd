"""How each family of transformers detectors is given words, and how its outputs are read."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from PIL.Image import Image

from epviewer.geometry.arrays import Floats
from epviewer.networks.detectors.interface import NamedBoxes
from epviewer.util.errors import UserError

KEEP_ALL = -1.0  # a threshold that every score passes, so that boxes keep the queries' order
CAPTION_MARKS = 2  # tokens that open and close a caption

# From images, and the processor's keywords for text, to the network's outputs.
RunNetwork = Callable[..., Any]


class Reader(Protocol):
    """Puts one family's question to a network."""

    names: list[str]

    def detect(self, run: RunNetwork, images: list[Image]) -> list[NamedBoxes]:
        """What is found in each image, with the boxes in its pixels."""


def make_reader(
    config: Any, processor: Any, words: Sequence[str], is_open_vocabulary: bool
) -> Reader:
    if not is_open_vocabulary:
        return ClassReader(config, processor, words)
    if config.model_type not in OPEN_VOCABULARY_READERS:
        raise UserError(f"epviewer cannot give words to a {config.model_type}; use a function")
    return OPEN_VOCABULARY_READERS[config.model_type](config, processor, words)


class ClassReader:
    """Any detector with a fixed list of classes."""

    def __init__(self, config: Any, processor: Any, words: Sequence[str]) -> None:
        self._processor = processor
        self._columns = {label: column for column, label in enumerate(config.id2label)}
        self.names = [str(name) for name in config.id2label.values()]

    def detect(self, run: RunNetwork, images: list[Image]) -> list[NamedBoxes]:
        outputs = run(images)
        _check_finite(outputs.logits)
        results = self._processor.post_process_object_detection(
            outputs, threshold=0.0, target_sizes=_sizes(images)
        )
        return [_merge_rows(result, self.names, self._columns) for result in results]


class OwlReader:
    """OWL-ViT and OWLv2, which take each word as a query of its own."""

    def __init__(self, config: Any, processor: Any, words: Sequence[str]) -> None:
        self._processor = processor
        self._max_tokens = config.text_config.max_position_embeddings
        self.names = list(words)

    def detect(self, run: RunNetwork, images: list[Image]) -> list[NamedBoxes]:
        outputs = run(
            images,
            text=[[f"a {word}" for word in self.names]] * len(images),
            padding="max_length",
            max_length=self._max_tokens,
            truncation=True,
        )
        scores = outputs.logits.sigmoid().numpy()
        pixel_boxes = _all_boxes(self._processor, outputs, images)
        return [NamedBoxes(self.names, *pair) for pair in zip(pixel_boxes, scores, strict=True)]


class CaptionReader:
    """Grounding DINO, which scores each token of a caption such as "plate. wine glass."

    A word's score is the best of its tokens'. Words too many for one caption take further passes.
    """

    def __init__(self, config: Any, processor: Any, words: Sequence[str]) -> None:
        self._processor = processor
        self.names = list(words)
        self._captions = [""]
        self._tokens_by_caption: list[list[slice]] = [[]]  # where each word's tokens are
        start = 1  # after the opening mark
        for word in words:
            phrase = re.sub("[.?]", " ", word.lower())  # these would end the phrase
            count = len(processor.tokenizer.tokenize(phrase))
            if not 0 < count < config.max_text_len - CAPTION_MARKS:
                raise UserError(f"it cannot look for {word!r}")
            if start + count + 1 >= config.max_text_len:
                self._captions.append("")
                self._tokens_by_caption.append([])
                start = 1
            self._captions[-1] += f"{phrase}. "
            self._tokens_by_caption[-1].append(slice(start, start + count))
            start += count + 1  # and the full stop

    def detect(self, run: RunNetwork, images: list[Image]) -> list[NamedBoxes]:
        boxes_by_pass = []
        scores_by_pass = []
        first_column = 0
        for caption, word_tokens in zip(self._captions, self._tokens_by_caption, strict=True):
            outputs = run(images, text=[caption.strip()] * len(images))
            token_scores = outputs.logits.sigmoid().numpy()
            scores = np.zeros((*token_scores.shape[:2], len(self.names)))
            for column, tokens in enumerate(word_tokens, first_column):
                scores[..., column] = token_scores[..., tokens].max(axis=-1)
            first_column += len(word_tokens)
            boxes_by_pass.append(_all_boxes(self._processor, outputs, images))
            scores_by_pass.append(scores)
        pairs = zip(np.hstack(boxes_by_pass), np.hstack(scores_by_pass), strict=True)
        return [NamedBoxes(self.names, *pair) for pair in pairs]


class OmDetReader:
    """OmDet-Turbo, which takes the words as its classes."""

    def __init__(self, config: Any, processor: Any, words: Sequence[str]) -> None:
        self._processor = processor
        self.names = list(words)

    def detect(self, run: RunNetwork, images: list[Image]) -> list[NamedBoxes]:
        outputs = run(images, text=[self.names] * len(images))
        _check_finite(outputs.decoder_class_logits)
        results = self._processor.post_process_grounded_object_detection(
            outputs, threshold=0.0, target_sizes=_sizes(images)
        )
        columns = {column: column for column in range(len(self.names))}
        return [_merge_rows(result, self.names, columns) for result in results]


OPEN_VOCABULARY_READERS: dict[str, Callable[[Any, Any, Sequence[str]], Reader]] = {
    "grounding-dino": CaptionReader,
    "mm-grounding-dino": CaptionReader,
    "omdet-turbo": OmDetReader,
    "owlv2": OwlReader,
    "owlvit": OwlReader,
}


def _sizes(images: list[Image]) -> list[tuple[int, int]]:
    return [(image.height, image.width) for image in images]


def _check_finite(logits: Any) -> None:
    """Post-processing would drop such rows, and a broken network would seem to find nothing."""
    if logits.isnan().any():
        raise ValueError("it gave a score that is no number")


def _all_boxes(processor: Any, outputs: Any, images: list[Image]) -> Floats:
    """Every query's box: (images, queries, 4). The processor knows whether it padded the images."""
    _check_finite(outputs.logits)
    results = processor.image_processor.post_process_object_detection(
        outputs, threshold=KEEP_ALL, target_sizes=_sizes(images)
    )
    return np.stack([result["boxes"].numpy() for result in results])


def _merge_rows(result: dict[str, Any], names: list[str], columns: dict[int, int]) -> NamedBoxes:
    """Post-processing lists a box once for each label. Here it has one row, with all its scores."""
    pixel_boxes, rows = np.unique(result["boxes"].numpy(), axis=0, return_inverse=True)
    label_columns = np.array([columns[label] for label in result["labels"].tolist()], int)
    scores = np.zeros((len(pixel_boxes), len(names)))
    np.maximum.at(scores, (rows.ravel(), label_columns), result["scores"].numpy())
    # Those that predict each side by itself, as D-FINE does, may put a left beyond its right.
    ordered_boxes = np.sort(pixel_boxes.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    return NamedBoxes(names, ordered_boxes, scores)
