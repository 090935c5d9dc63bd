"""The ids of imported shapes. Each starts with a digest of what its file said.

So a second import of that file knows the shape, however it has been edited since. Projects store
these ids, so the way in which a digest is made must not change.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.records.labels import Shape, box_shape, label_key

DIGEST_LENGTH = 20  # hexadecimal digits


def stored_digest(shape: Shape) -> str:
    """The digest with which an imported shape's id begins."""
    return shape.id[:DIGEST_LENGTH]


def compute_digests(shapes: Sequence[Shape], labels: Sequence[str], photo_name: str) -> list[str]:
    """A digest for each of a photo's shapes, from its label in the project and its points.

    `photo_name` is as the file has it. Equal shapes get different digests.
    """
    repeats = Counter[bytes]()
    digests = []
    for shape, label in zip(shapes, labels, strict=True):
        signature = _signature(shape, label)
        repeats[signature] += 1
        prefix = f"{photo_name!a} {repeats[signature]}".encode()
        digests.append(hashlib.sha256(prefix + signature).hexdigest()[:DIGEST_LENGTH])
    return digests


def _signature(shape: Shape, label: str) -> bytes:
    """A shape's label, its kind, and its points to 0.01 px."""
    if "segmentation" in shape.original:
        # A mask goes by its box, which does not depend on how its outline was traced.
        shape = box_shape(shape.label, shape.box)
    points = chain.from_iterable(shape.outline_points)
    coordinates = np.fromiter(chain.from_iterable(points), float)
    rounded: Floats = coordinates.round(4).round(2) + 0.0  # with no negative zero
    return f"{label_key(label)!a} {shape.kind}".encode() + rounded.tobytes()
