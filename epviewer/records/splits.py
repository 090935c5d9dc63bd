"""What the name of a split means, for imports, exports, training and evaluation alike."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

TRAIN = "train"
VAL = "val"
TEST = "test"

# The first that fits a name wins, so that test-dev is a test split and train-dev is held out.
_WORDS_BY_ROLE = {
    TEST: {"test", "testing", "holdout", "heldout", "unseen"},
    VAL: {
        "val",
        "valid",
        "validate",
        "validating",
        "validation",
        "minival",
        "dev",
        "devel",
        "development",
        "eval",
        "evaluation",
    },
    TRAIN: {"train", "training", "trainval", "minitrain"},
}
# Words that may stand in a split's name without changing what it means.
_FILLER_WORDS = {
    "set",
    "split",
    "data",
    "images",
    "std",
    "standard",
    "challenge",
    "list",
    "obj",
    "instances",
    "annotation",
    "annotations",
    "labels",
    "coco",
}
_KNOWN_WORDS = _FILLER_WORDS.union(*_WORDS_BY_ROLE.values())


@lru_cache(4096)
def split_role(name: str) -> str:
    """TRAIN, VAL or TEST, for a name such as val2017, test-dev or Testing. Else ""."""
    words = _words_of(name)
    for role, role_words in _WORDS_BY_ROLE.items():
        if words & role_words:
            return role
    return ""


def is_held_out(name: str) -> bool:
    """Whether the photos of this split must never be trained on."""
    return split_role(name) in (VAL, TEST)


def split_from_name(name: str) -> str:
    """The role of a folder's or a file's name, if it says no more: test_kitchen is no split."""
    return split_role(name) if _words_of(name) <= _KNOWN_WORDS else ""


def split_from_path(path: str) -> str:
    """The role of the last folder in a path that is named as a split."""
    for part in reversed(path.split("/")):
        if role := split_from_name(part):
            return role
    return ""


def is_combined_split(name: str) -> bool:
    """Whether it is a name such as trainval, whose list repeats the photos of two others."""
    return "trainval" in _words_of(name)


def split_from_file_stem(stem: str) -> str:
    """The role of a name such as instances_val2017, lvis_v1_train or valid.coco."""
    return split_from_name(stem) or split_from_name(stem.rpartition("_")[2])


def strictest_split(names: Iterable[str]) -> str:
    """The split of a photo that is in all of these: test before val, and val before train."""
    roles = (TEST, VAL, TRAIN, "")
    ranked = [(roles.index(split_role(name)), name) for name in names if name]
    return min(ranked)[1] if ranked else ""


def _words_of(name: str) -> set[str]:
    """The words of a name, in lower case and without digits. "MyTestset2" gives my and test."""
    text = unicodedata.normalize("NFKC", name)
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()
    text = re.sub(r"(hold|held)[\W_]+out", r"\1out", text)
    text = re.sub(r"train[\W_]+val(?![a-z])", "trainval", text)
    return {word.removesuffix("set") or word for word in re.findall(r"[^\W\d_]+", text)}
