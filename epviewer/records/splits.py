"""What the name of a split means, for imports, exports, training and evaluation alike."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

TRAIN = "train"
VAL = "val"
TEST = "test"

# The first that fits a name wins, so that test-dev is a test split and train-dev is held out.
_WORDS = {
    TEST: {"test", "testing", "holdout", "heldout", "unseen"},
    VAL: {
        *("val", "valid", "validate", "validating", "validation", "minival"),
        *("dev", "devel", "development", "eval", "evaluation"),
    },
    TRAIN: {"train", "training", "trainval", "minitrain"},
}
_FILLERS = {
    *("set", "split", "data", "images", "std", "standard", "challenge", "list", "obj"),
    *("instances", "annotation", "annotations", "labels", "coco"),
}
_KNOWN = _FILLERS.union(*_WORDS.values())


@lru_cache(4096)
def split_role(name: str) -> str:
    """TRAIN, VAL or TEST, for a name such as val2017, test-dev or Testing. Else nothing."""
    words = _words_of(name)
    return next((meaning for meaning, known in _WORDS.items() if words & known), "")


def is_held_out(name: str) -> bool:
    """Whether the photos of this split must never be trained on."""
    return split_role(name) in (VAL, TEST)


def split_from_name(name: str) -> str:
    """The meaning of a folder's or a file's name, if it says no more: test_kitchen is no split."""
    return split_role(name) if _words_of(name) <= _KNOWN else ""


def split_from_path(path: str) -> str:
    """The meaning of the last folder in a path that is named as a split."""
    return next(filter(None, map(split_from_name, reversed(path.split("/")))), "")


def is_combined_split(name: str) -> bool:
    """Whether it is a name such as trainval, whose list repeats the photos of two others."""
    return "trainval" in _words_of(name)


def split_from_file_stem(stem: str) -> str:
    """The meaning of a name such as instances_val2017, lvis_v1_train or valid.coco."""
    return split_from_name(stem) or split_from_name(stem.rpartition("_")[2])


def strictest_split(names: Iterable[str]) -> str:
    """The split of a photo that is in all of these: test before val, and val before train."""
    order = (*_WORDS, "")
    return min(filter(None, names), key=lambda n: (order.index(split_role(n)), n), default="")


def _words_of(name: str) -> set[str]:
    text = unicodedata.normalize("NFKC", name)
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()
    text = re.sub(r"(hold|held)[\W_]+out", r"\1out", text)
    text = re.sub(r"train[\W_]+val(?![a-z])", "trainval", text)
    return {word.removesuffix("set") or word for word in re.findall(r"[^\W\d_]+", text)}
