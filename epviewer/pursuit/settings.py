"""What a user chooses about a pursuit. Importing this loads neither torch nor numba."""

from dataclasses import dataclass
from enum import StrEnum

DEFAULT_QUESTIONS = 60


class Method(StrEnum):
    EP = "ep"
    RANDOM = "random"
    ALL = "all"
    PRIOR = "prior"
    CNN = "cnn"

    @property
    def takes_budget(self) -> bool:
        return self not in (Method.ALL, Method.PRIOR)


class Rule(StrEnum):
    """What `ep` maximises."""

    ENTROPY = "entropy"  # of the annoint (eq. 2.7)
    INFORMATION = "information"  # between CatNet's answer and the annoint (eq. 2.3)


@dataclass(frozen=True)
class Settings:
    method: Method = Method.EP
    questions: int | None = None  # None: 60 for `ep` and `random`, every annocell for `cnn`
    seed: int = 0
    rule: Rule = Rule.ENTROPY

    def budget(self, askable: int) -> int:
        if self.method is Method.PRIOR:
            return 0
        if self.method is Method.ALL or (self.method is Method.CNN and self.questions is None):
            return askable
        return min(DEFAULT_QUESTIONS if self.questions is None else self.questions, askable)

    @property
    def per_step(self) -> int:
        """Methods that go through every annocell have nothing to choose, so they take batches."""
        return 32 if self.method in (Method.ALL, Method.CNN) else 2
