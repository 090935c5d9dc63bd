"""COCO's run lengths (RLE), which go down a mask's columns and begin with the background.

pycocotools decodes only whole photos, which takes far longer than a small object's box.
"""

import re

import cv2
import numpy as np

from epviewer.geometry.arrays import Bools, Ints

# In compressed counts, a letter holds five bits of a number, the lowest first. A sixth bit says
# that more letters follow.
_COMPRESSED_COUNTS = re.compile(r"(?:[P-o]{0,6}[0-O])++")
_FIRST_LETTER = ord("0")
_BITS_PER_LETTER = 5
_MORE_FOLLOW = 1 << _BITS_PER_LETTER
_IS_NEGATIVE = _MORE_FOLLOW >> 1  # in a number's last letter


def decompress_counts(text: object) -> Ints:
    """The run lengths in a text of compressed counts. Raises ValueError."""
    if not (isinstance(text, str) and _COMPRESSED_COUNTS.fullmatch(text)):
        raise ValueError("its mask's run lengths are damaged")
    letters = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - _FIRST_LETTER
    (lasts,) = (letters < _MORE_FOLLOW).nonzero()
    firsts = np.concatenate([[0], lasts[:-1] + 1])
    places = np.arange(len(letters)) - firsts.repeat(lasts - firsts + 1)
    digits = letters % _MORE_FOLLOW
    digits[lasts] -= 2 * (digits[lasts] & _IS_NEGATIVE)
    counts: Ints = np.add.reduceat(digits << (_BITS_PER_LETTER * places), firsts)
    # From the fourth on, a number is the difference from the last run of the same value.
    counts[1::2] = counts[1::2].cumsum()
    counts[2::2] = counts[2::2].cumsum()
    return counts


def cropped_mask(counts: Ints, height: int) -> tuple[Bools, int, int]:
    """A (height, width) mask within its box, and that box's left and top in pixels.

    `counts` are its run lengths, which fill whole columns of `height` pixels.
    """
    skipped_columns, rows_above = divmod(int(counts[0]), height)
    runs = np.zeros(len(counts) // 2 * 2 + 1, np.int64)  # so that the last is of the background
    runs[1:-1] = counts[1 : len(runs) - 1]
    runs[0] = rows_above
    runs[-1] += -runs.sum() % height
    values = np.zeros(len(runs), np.uint8)
    values[1::2] = 1
    columns = values.repeat(runs).reshape(-1, height)
    top, left, box_height, box_width = cv2.boundingRect(columns)
    mask = columns[left : left + box_width, top : top + box_height].T.astype(bool, order="C")
    return mask, skipped_columns + left if box_width else 0, top
