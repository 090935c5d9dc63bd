"""Finding the photos that are copies of one another, also resized, mirrored or saved anew."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from epviewer.geometry.arrays import Floats
from epviewer.photos.decoder import read_photo

DECODED_SIDE = 256  # pixels
FINGERPRINT_SIDE = 32
COARSE_SIDE = 4  # of the picture by which candidates are looked up
MAX_CANDIDATES = 8  # for each photo. Further copies are reached through those
MAX_ASPECT_CHANGE = 0.02  # as a fraction
# Of 255 grey levels. A copy stays within these even without its colour profile. Of the two, only
# the fine one tells apart the photos of a fixed camera between which a glass was moved.
MAX_COARSE_DIFFERENCE = 10
MAX_FINE_DIFFERENCE = 16
MIN_CONTRAST = 2  # a standard deviation. Blank pictures are all alike, and prove nothing


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """What a photo has in common with its resized copies."""

    grey: NDArray[np.uint8]  # the whole upright photo, as (FINGERPRINT_SIDE, FINGERPRINT_SIDE)
    aspect: float  # its width over its height

    def matches(self, other: "Fingerprint") -> bool:
        if abs(self.aspect / other.aspect - 1) > MAX_ASPECT_CHANGE:
            return False
        both_ways = np.array([self.grey, np.fliplr(self.grey)], int)
        return bool(np.abs(both_ways - other.grey).max(axis=(1, 2)).min() <= MAX_FINE_DIFFERENCE)


def read_fingerprint(file: Path) -> Fingerprint:
    """Decode a photo at a small size. Raises UserError."""
    image = Image.fromarray(read_photo(file, DECODED_SIDE).pixels).convert("L")
    small = image.resize((FINGERPRINT_SIDE, FINGERPRINT_SIDE), Image.Resampling.BILINEAR)
    return Fingerprint(grey=np.asarray(small), aspect=image.width / image.height)


def group_duplicates(
    hashes: Sequence[str | None], fingerprints: Sequence[Fingerprint | None]
) -> list[list[int]]:
    """The indices of the photos in groups, each of copies of one photo. Most have one member.

    Either of a photo's hash and its fingerprint may be unknown.
    """
    from scipy.cluster.hierarchy import DisjointSet  # which the window starts without

    groups = DisjointSet(range(len(hashes)))
    first_with_hash: dict[str, int] = {}
    for index, digest in enumerate(hashes):
        if digest:
            groups.merge(index, first_with_hash.setdefault(digest, index))
    distinct: dict[int, Fingerprint] = {}
    first_with_picture: dict[tuple[bytes, float], int] = {}
    for index, fingerprint in enumerate(fingerprints):
        if fingerprint and fingerprint.grey.std() >= MIN_CONTRAST:
            picture = fingerprint.grey.tobytes(), fingerprint.aspect
            first = first_with_picture.setdefault(picture, index)
            groups.merge(index, first)
            distinct[first] = fingerprint
    for first, second in _candidate_pairs(distinct):
        if not groups.connected(first, second) and distinct[first].matches(distinct[second]):
            groups.merge(first, second)
    return [sorted(group) for group in groups.subsets()]


def _candidate_pairs(fingerprints: dict[int, Fingerprint]) -> list[tuple[int, int]]:
    """The keys of the photos that look alike from afar, without comparing all with all."""
    from scipy.spatial import KDTree

    if not fingerprints:
        return []
    keys = list(fingerprints)
    coarse = np.array([_coarse_picture(fingerprint) for fingerprint in fingerprints.values()])
    distances, neighbours = KDTree(coarse).query(
        coarse, k=MAX_CANDIDATES + 1, p=np.inf, distance_upper_bound=MAX_COARSE_DIFFERENCE
    )
    rows, columns = np.nonzero(np.isfinite(distances))
    pairs = zip(rows.tolist(), np.asarray(neighbours)[rows, columns].tolist(), strict=True)
    return [(keys[row], keys[neighbour]) for row, neighbour in pairs if row != neighbour]


def _coarse_picture(fingerprint: Fingerprint) -> Floats:
    """Each block beside its mirror image, the darker first, so that mirroring changes nothing."""
    block = FINGERPRINT_SIDE // COARSE_SIDE
    blocks = fingerprint.grey.reshape(COARSE_SIDE, block, COARSE_SIDE, block)
    left, right = np.hsplit(blocks.mean(axis=(1, 3)), 2)
    return np.ravel(np.sort([left, np.fliplr(right)], axis=0))
