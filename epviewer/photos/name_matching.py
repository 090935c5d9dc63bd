"""Telling which file a name from another machine stands for."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TypeVar
from urllib.parse import quote, unquote

from epviewer.photos.decoder import PHOTO_SUFFIXES

K = TypeVar("K")

ANY_SUFFIX = ".*"  # ends the name of a photo whose suffix is not known
MAX_CANDIDATES = 20  # paths that end alike: among so many, none is taken for the match
_EXTERNAL_START = re.compile(r"/|\.\./|~/|\w+:/")
# What Label Studio puts before an upload's name.
_UPLOAD_PREFIX = re.compile(r"(?:[0-9a-f]{8}-|[0-9a-f]{8}__)(?=.)")


def fold_name(name: str) -> str:
    """One spelling for all that a file system may take for the same name.

    Windows ignores letter case, and macOS writes an accent as a character of its own.
    """
    return unicodedata.normalize("NFC", name).casefold()


def is_external_path(name: str) -> bool:
    """Whether it is absolute, or climbs out of its folder."""
    return bool(_EXTERNAL_START.match(name))


def strip_photo_suffix(name: str) -> str:
    """The name without its last suffix, if that is a photo's or `ANY_SUFFIX`."""
    stem, suffix = posixpath.splitext(name)
    if suffix.lower() in PHOTO_SUFFIXES or suffix == ANY_SUFFIX:
        return stem
    return name


def name_variants(name: str) -> list[str]:
    """Other names that the same photo may have, since tools on the web rename their uploads."""
    decoded = unquote(name)
    variants = [decoded, quote(name, safe="/*")]
    folder, file_name = posixpath.split(decoded)
    prefix = _UPLOAD_PREFIX.match(file_name)
    # Eight digits alone may be a date, in a name that is meant as it stands.
    if prefix and ("upload" in folder or not file_name[:8].isdigit()):
        original = file_name[prefix.end() :]
        variants.append(posixpath.join(folder, original))
        variants.append(posixpath.join(folder, original.replace("_", " ")))
    stem = name.removesuffix(ANY_SUFFIX)
    if strip_photo_suffix(stem) != stem:  # the labels of a.jpg may be in a.jpg.txt
        variants.append(stem)
    return [variant for variant in dict.fromkeys(variants) if variant != name]


def path_match_score(name: str, path: str) -> int:
    """In how many parts the two end alike, or 0 if the path cannot be what the name means.

    A relative name has to fit whole: a/1.jpg is not b/1.jpg.
    """
    if name.endswith(ANY_SUFFIX):
        path = strip_photo_suffix(path) + ANY_SUFFIX
    name_parts = fold_name(name).split("/")
    path_parts = fold_name(path).split("/")
    score = 0
    for name_part, path_part in zip(reversed(name_parts), reversed(path_parts), strict=False):
        if name_part != path_part:
            break
        score += 1
    if score == len(name_parts) or is_external_path(name):
        return score
    return 0


def match_names_to_paths(names: Mapping[K, str], paths: Iterable[str]) -> dict[K, str]:
    """The path for each name's key, where each of the two fits the other better than any else."""
    paths_by_tail: dict[str, list[str]] = defaultdict(list)
    for path in set(paths):
        for tail in _folded_tails(path):
            paths_by_tail[tail].append(path)

    scored_keys_by_path: dict[str, list[tuple[int, K]]] = defaultdict(list)
    for key, name in names.items():
        scores = {}
        for path in _candidate_paths(name, paths_by_tail):
            if score := path_match_score(name, path):
                scores[path] = score
        for path in unique_best((score, path) for path, score in scores.items()):
            scored_keys_by_path[path].append((scores[path], key))

    matches = {}
    for path, scored_keys in scored_keys_by_path.items():
        for key in unique_best(scored_keys):
            matches[key] = path
    return matches


def _candidate_paths(name: str, paths_by_tail: Mapping[str, list[str]]) -> list[str]:
    """The paths that share the longest tail with the name, unless they are too many."""
    tails = _folded_tails(name)
    if not is_external_path(name):
        tails = tails[:1]  # a relative name has to fit whole
    longest_shared = next((tail for tail in tails if tail in paths_by_tail), "")
    candidates = paths_by_tail.get(longest_shared, [])
    return candidates if len(candidates) < MAX_CANDIDATES else []


def unique_best(scored: Iterable[tuple[float, K]]) -> list[K]:
    """A list of the one item with the highest score. It is empty in a tie, or without items."""
    ranked = sorted(scored, key=lambda pair: -pair[0])
    if not ranked:
        return []
    best_score, best_item = ranked[0]
    is_tie = len(ranked) > 1 and ranked[1][0] == best_score
    return [] if is_tie else [best_item]


def path_tails(path: str) -> list[str]:
    """Every ending of a path, longest first: a/b/c, b/c and c."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _folded_tails(name: str) -> list[str]:
    return path_tails(fold_name(strip_photo_suffix(name)))
