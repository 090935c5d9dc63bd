"""Telling which file a name from another machine stands for."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import takewhile
from typing import TypeVar
from urllib.parse import quote, unquote

from epviewer.photos.decoder import PHOTO_SUFFIXES

K = TypeVar("K")

ANY_SUFFIX = ".*"  # ends the name of a photo whose suffix is not known
MAX_CANDIDATES = 20  # paths that end alike: among so many, none is the one
_ELSEWHERE = re.compile(r"/|\.\./|~/|\w+:/")
# What Label Studio puts before an upload's name. Eight digits alone may be a date, in a name that
# is meant as it stands.
_UPLOAD_PREFIX = re.compile(r"(?:[0-9a-f]{8}-|[0-9a-f]{8}__)(?=.)")


def fold_name(name: str) -> str:
    """Windows ignores letter case, and macOS writes an accent as a character of its own."""
    return unicodedata.normalize("NFC", name).casefold()


def is_external_path(name: str) -> bool:
    """Whether it is absolute, or climbs out of its folder."""
    return bool(_ELSEWHERE.match(name))


def strip_photo_suffix(name: str) -> str:
    """Only a photo's suffix is taken off, and only one."""
    stem, suffix = posixpath.splitext(name)
    return stem if suffix.lower() in (*PHOTO_SUFFIXES, ANY_SUFFIX) else name


def name_variants(name: str) -> list[str]:
    """Other names that the same photo may have, since tools on the web change its own."""
    decoded = unquote(name)
    names = [decoded, quote(name, safe="/*")]
    folder, own = posixpath.split(decoded)
    if (prefix := _UPLOAD_PREFIX.match(own)) and ("upload" in folder or not own[:8].isdigit()):
        original = own[prefix.end() :]
        names += [posixpath.join(folder, one) for one in (original, original.replace("_", " "))]
    stem = name.removesuffix(ANY_SUFFIX)
    if strip_photo_suffix(stem) != stem:  # the labels of a.jpg may be in a.jpg.txt
        names.append(stem)
    return [other for other in dict.fromkeys(names) if other != name]


def path_match_score(name: str, path: str) -> int:
    """In how many parts the two end alike, or 0 if the path cannot be what the name means.

    A relative name has to fit whole: a/1.jpg is not b/1.jpg.
    """
    if name.endswith(ANY_SUFFIX):
        path = strip_photo_suffix(path) + ANY_SUFFIX
    parts, actual = (fold_name(one).split("/")[::-1] for one in (name, path))
    alike = len(list(takewhile(bool, map(str.__eq__, parts, actual))))
    return alike if alike == len(parts) or is_external_path(name) else 0


def match_names_to_paths(names: Mapping[K, str], paths: Iterable[str]) -> dict[K, str]:
    """A name and a path go together if each fits the other better than any other does."""
    by_ending: dict[str, list[str]] = defaultdict(list)
    for path in set(paths):
        for ending in _endings(path):
            by_ending[ending].append(path)
    claims: dict[str, list[tuple[int, K]]] = defaultdict(list)
    for key, name in names.items():
        endings = _endings(name) if is_external_path(name) else _endings(name)[:1]
        alike = by_ending[next(filter(by_ending.get, endings), "")][:MAX_CANDIDATES]
        fits = {
            path: fit
            for path in alike
            if len(alike) < MAX_CANDIDATES and (fit := path_match_score(name, path))
        }
        for path in unique_best((fit, path) for path, fit in fits.items()):
            claims[path].append((fits[path], key))
    return {key: path for path, rivals in claims.items() for key in unique_best(rivals)}


def unique_best(scored: Iterable[tuple[float, K]]) -> list[K]:
    """The one with the highest score, or none in a tie."""
    top = sorted(scored, key=lambda pair: -pair[0])[:2]
    return [top[0][1]] if top and not (top[1:] and top[1][0] == top[0][0]) else []


def path_tails(path: str) -> list[str]:
    """From the whole path to the file's own name."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _endings(name: str) -> list[str]:
    return path_tails(fold_name(strip_photo_suffix(name)))
