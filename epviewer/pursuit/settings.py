"""What a user chooses about a pursuit. Importing this loads neither torch nor numba."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from epviewer.util.errors import UserError


class Recipe(StrEnum):
    DEFAULT = "default"
    DISSERTATION = "dissertation"


class DeviceChoice(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"
    MPS = "mps"


class PursuitMethod(StrEnum):
    EP = "ep"
    RANDOM = "random"
    TILING = "tiling"
    ALL = "all"
    PRIOR = "prior"
    CNN = "cnn"

    @property
    def takes_budget(self) -> bool:
        return self not in (PursuitMethod.ALL, PursuitMethod.PRIOR)


METHOD_NAMES = {
    PursuitMethod.EP: "Entropy Pursuit",
    PursuitMethod.RANDOM: "Random questions",
    PursuitMethod.TILING: "Coarse to fine",
    PursuitMethod.ALL: "All questions",
    PursuitMethod.PRIOR: "Prior only",
    PursuitMethod.CNN: "CNN only",
}


class QuestionRule(StrEnum):
    """What `ep` maximises."""

    ENTROPY = "entropy"  # of the annoint (eq. 2.7)
    INFORMATION = "information"  # between a step's answers and the scene (eq. 2.3)


class PriorKind(StrEnum):
    """Over the objects on a table."""

    GAG = "gag"  # the whole attributed graph
    MRF = "mrf"  # the field that stands in for it, in the dissertation's recipe
    EVEN = "even"  # a Poisson process, in the default recipe


# The first is the usual one.
RECIPE_PRIORS = {
    Recipe.DEFAULT: (PriorKind.GAG, PriorKind.EVEN),
    Recipe.DISSERTATION: (PriorKind.MRF, PriorKind.GAG),
}


@dataclass(frozen=True)
class PursuitSettings:
    """Where one is None, the recipe decides."""

    method: PursuitMethod = PursuitMethod.EP
    questions: int | None = None
    seed: int = 0
    rule: QuestionRule | None = None
    prior: PriorKind | None = None

    def to_resolved_dict(self, recipe: Recipe) -> dict[str, Any]:
        """For a result's record."""
        return asdict(self) | {
            "rule": self.resolve_rule(recipe),
            "prior": self.resolve_prior(recipe),
        }

    def resolve_rule(self, recipe: Recipe) -> QuestionRule:
        return self.rule or (
            QuestionRule.ENTROPY if recipe is Recipe.DISSERTATION else QuestionRule.INFORMATION
        )

    def resolve_prior(self, recipe: Recipe) -> PriorKind:
        usual, other = RECIPE_PRIORS[recipe]
        if self.prior not in (None, usual, other):
            raise UserError(
                f"the {recipe} recipe has no {self.prior} prior: it takes {usual} or {other}"
            )
        return self.prior or usual

    def resolve_budget(self, usual: int) -> int:
        return usual if self.questions is None or not self.method.takes_budget else self.questions
