"""What a user chooses about a pursuit. Importing this loads neither torch nor numba."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from epviewer.pursuit.recipe_spec import PriorKind, Recipe
from epviewer.pursuit.rules import QuestionRule
from epviewer.util.errors import UserError

__all__ = [
    "METHOD_NAMES",
    "DeviceChoice",
    "PriorKind",
    "PursuitMethod",
    "PursuitSettings",
    "QuestionRule",
    "Recipe",
]


class DeviceChoice(StrEnum):
    """Where the networks run."""

    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"
    MPS = "mps"


class PursuitMethod(StrEnum):
    """Entropy Pursuit, or one of the baselines that it is compared with."""

    EP = "ep"  # questions chosen by a `QuestionRule`
    RANDOM = "random"  # questions drawn at random
    TILING = "tiling"  # questions in a fixed order, from coarse to fine
    ALL = "all"  # every question
    PRIOR = "prior"  # no question
    CNN = "cnn"  # the networks' answers with no scene model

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


@dataclass(frozen=True)
class PursuitSettings:
    """How to run one pursuit. Where a field is None, the recipe decides."""

    method: PursuitMethod = PursuitMethod.EP
    questions: int | None = None  # the budget
    seed: int = 0
    rule: QuestionRule | None = None
    prior: PriorKind | None = None
    boxes_only: bool = False  # run no segmenter

    def to_resolved_dict(self, recipe: Recipe) -> dict[str, Any]:
        """The settings as a result records them, with the recipe's rule and prior filled in."""
        return asdict(self) | {
            "rule": self.resolve_rule(recipe),
            "prior": self.resolve_prior(recipe),
        }

    def resolve_rule(self, recipe: Recipe) -> QuestionRule:
        """The chosen rule, or else the recipe's."""
        return self.rule or recipe.spec.default_rule

    def resolve_prior(self, recipe: Recipe) -> PriorKind:
        """The chosen prior, or else the recipe's. One that the recipe lacks is a `UserError`."""
        spec = recipe.spec
        if self.prior is not None and self.prior not in spec.priors:
            choices = " or ".join(spec.priors)
            raise UserError(f"the {recipe} recipe has no {self.prior} prior: it takes {choices}")
        return self.prior or spec.default_prior

    def resolve_budget(self, default: int) -> int:
        """The chosen number of questions, if the method takes one, or else `default`."""
        if self.questions is None or not self.method.takes_budget:
            return default
        return self.questions
