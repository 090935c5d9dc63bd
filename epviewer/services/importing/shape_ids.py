"""The ids of imported shapes. Each starts with a digest of what its file said.

So a second import of that file knows the shape, however it has been edited since. Projects store
these ids, so the way in which a digest is made must not change.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from epviewer.geometry.outline_batch import OutlineBatch
from epviewer.records.labels import Points, Shape, ShapeKind, box_shape, label_key

DIGEST_LENGTH = 20
BYTES_PER_POINT = 16


def stored_digest(shape: Shape) -> str:
    return shape.id[:DIGEST_LENGTH]


def compute_digests(shapes: Sequence[Shape], labels: Sequence[str], photo_name: str) -> list[str]:
    """One for each of a photo's shapes, from its label in the project and its points to 0.01 px.

    `photo_name` is as the file has it. Equal shapes get different digests.
    """
    shapes = [_without_mask(shape) for shape in shapes]
    parts: list[Points] = [part for shape in shapes for part in shape.outline_points]
    outlines = OutlineBatch(parts)
    points = (outlines.points.round(4).round(2) + 0.0).tobytes()  # with no negative zero
    ends = [0, *(BYTES_PER_POINT * outlines.ends).tolist()]

    prefix = f"{photo_name!a} ".encode()
    repeats = Counter[bytes]()
    digests = []
    first_part = 0
    for shape, label in zip(shapes, labels, strict=True):
        next_part = first_part + len(shape.parts)
        signature = _title(label, shape.kind) + points[ends[first_part] : ends[next_part]]
        repeats[signature] += 1
        digest = hashlib.sha256(b"%b%d%b" % (prefix, repeats[signature], signature))
        digests.append(digest.hexdigest()[:DIGEST_LENGTH])
        first_part = next_part
    return digests


def _without_mask(shape: Shape) -> Shape:
    """A mask goes by its box, which does not depend on how its outline was traced."""
    return box_shape(shape.label, shape.box) if "segmentation" in shape.original else shape


@lru_cache(4096)
def _title(label: str, kind: ShapeKind) -> bytes:
    return f"{label_key(label)!a} {kind}".encode()
