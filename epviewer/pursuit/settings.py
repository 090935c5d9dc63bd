"""What a user chooses about a pursuit. Importing this loads neither torch nor numba."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from epviewer.scene.errors import UserError


class Recipe(StrEnum):
    DEFAULT = "default"
    DISSERTATION = "dissertation"


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"
    MPS = "mps"


class Method(StrEnum):
    EP = "ep"
    RANDOM = "random"
    TILING = "tiling"
    ALL = "all"
    PRIOR = "prior"
    CNN = "cnn"

    @property
    def takes_budget(self) -> bool:
        return self not in (Method.ALL, Method.PRIOR)


METHOD_NAMES = {
    Method.EP: "Entropy Pursuit",
    Method.RANDOM: "Random questions",
    Method.TILING: "Coarse to fine",
    Method.ALL: "All questions",
    Method.PRIOR: "Prior only",
    Method.CNN: "CNN only",
}


class Rule(StrEnum):
    """What `ep` maximises."""

    ENTROPY = "entropy"  # of the annoint (eq. 2.7)
    INFORMATION = "information"  # between a step's answers and the scene (eq. 2.3)


class Prior(StrEnum):
    """Over the objects on a table."""

    GAG = "gag"  # the whole attributed graph
    MRF = "mrf"  # the field that stands in for it, in the dissertation's recipe
    EVEN = "even"  # a Poisson process, in the default recipe


# The first is the usual one.
PRIORS = {Recipe.DEFAULT: (Prior.GAG, Prior.EVEN), Recipe.DISSERTATION: (Prior.MRF, Prior.GAG)}


@dataclass(frozen=True)
class Settings:
    """Where one is None, the recipe decides."""

    method: Method = Method.EP
    questions: int | None = None
    seed: int = 0
    rule: Rule | None = None
    prior: Prior | None = None

    def spelt_out(self, recipe: Recipe) -> dict[str, Any]:
        """For a result's record."""
        return asdict(self) | {"rule": self.rule_in(recipe), "prior": self.prior_in(recipe)}

    def rule_in(self, recipe: Recipe) -> Rule:
        return self.rule or (Rule.ENTROPY if recipe is Recipe.DISSERTATION else Rule.INFORMATION)

    def prior_in(self, recipe: Recipe) -> Prior:
        usual, other = PRIORS[recipe]
        if self.prior not in (None, usual, other):
            raise UserError(
                f"the {recipe} recipe has no {self.prior} prior: it takes {usual} or {other}"
            )
        return self.prior or usual

    def budget(self, usual: int) -> int:
        return usual if self.questions is None or not self.method.takes_budget else self.questions
