"""The two recipes, and all that code outside `pursuit` needs to know of each: `recipe.spec`.

Importing this loads none of NumPy, torch and numba.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from epviewer.pursuit.rules import QuestionRule
from epviewer.records.network_choice import DetectorOptions
from epviewer.util.errors import UserError

if TYPE_CHECKING:
    from epviewer.records.answers import Answers

MANIFEST_FILE = "model.json"
HEADS_FILE = "heads.safetensors"
FIELDS_FILE = "fields.safetensors"


class Recipe(StrEnum):
    """A choice of networks, together with a scene model that can read their answers."""

    DEFAULT = "default"
    DISSERTATION = "dissertation"

    @property
    def spec(self) -> "RecipeSpec":
        return _SPECS[self]

    def check_options(self, options: DetectorOptions) -> None:
        """Raise UserError if the options are more than this recipe can take."""
        if options and not self.spec.has_sightings:
            raise UserError(
                f"the {self} recipe has networks of its own, which find only what they were "
                "trained on; other networks and categories need the default recipe"
            )

    @classmethod
    def from_answers(cls, answers: "Answers") -> "Recipe":
        """The recipe that gave these answers. A saved run records its recipe in no other way."""
        has_sightings = bool(answers.sightings)
        return next(recipe for recipe in cls if recipe.spec.has_sightings == has_sightings)


class PriorKind(StrEnum):
    """A prior over the objects on a table."""

    GAG = "gag"  # the whole attributed graph
    MRF = "mrf"  # the field that stands in for it, in the dissertation's recipe
    EVEN = "even"  # a Poisson process, in the default recipe


class TrainingStage(StrEnum):
    """A part of a model that `epviewer train` can fit by itself."""

    GRAPH = "graph"
    FIELDS = "fields"
    HEADS = "heads"
    DATA_MODELS = "data-models"
    CALIBRATION = "calibration"


@dataclass(frozen=True)
class StageDependency:
    """Fitting `depends_on` again leaves `stage` out of date."""

    stage: TrainingStage
    depends_on: TrainingStage
    reason: str  # ends the sentence "the stage is fitted again too, as ..."


@dataclass(frozen=True, kw_only=True)
class RecipeSpec:
    """What sets one recipe apart. Ask this, and never which recipe it is."""

    title: str  # as the window shows it
    priors: tuple[PriorKind, ...]  # those that it takes; the first is its default
    legacy_prior: PriorKind  # of a run that was saved before runs recorded their prior
    default_rule: QuestionRule  # every recipe takes every rule
    default_budget: int  # questions, for a method that cannot tell when to stop
    evaluation_budget: int  # questions, at which `evaluate` compares the methods
    score_noise: float  # sampling again, with no new answer, seldom moves a score by this much
    has_sightings: bool  # an answer lists the boxes seen, and not only each category's probability
    has_patch_heads: bool  # it trains CatNet, ScaleNet and the table's network on a trunk
    fits_categories_together: bool  # so a model cannot hold a category that had no labels
    model_files: tuple[str, ...]  # all in a model folder that bear on a result
    stages: tuple[TrainingStage, ...]
    stage_dependencies: tuple[StageDependency, ...]  # each after those that it builds on

    @property
    def default_prior(self) -> PriorKind:
        return self.priors[0]


# No stage that is fitted to photos depends on the graph: the default recipe's scores are fitted
# under the even prior, and the dissertation's overlap discount describes the networks' answers.
# So a few photos can teach the graph, and harm nothing.
_SPECS = {
    Recipe.DEFAULT: RecipeSpec(
        title="Default recipe",
        priors=(PriorKind.GAG, PriorKind.EVEN),
        legacy_prior=PriorKind.EVEN,
        default_rule=QuestionRule.INFORMATION,
        default_budget=8,
        evaluation_budget=16,
        score_noise=0.15,
        has_sightings=True,
        has_patch_heads=False,
        fits_categories_together=False,
        model_files=(MANIFEST_FILE,),
        stages=(TrainingStage.GRAPH, TrainingStage.DATA_MODELS, TrainingStage.CALIBRATION),
        stage_dependencies=(
            StageDependency(
                stage=TrainingStage.DATA_MODELS,
                depends_on=TrainingStage.CALIBRATION,
                reason="it describes the calibrated sightings",
            ),
        ),
    ),
    Recipe.DISSERTATION: RecipeSpec(
        title="Dissertation",
        priors=(PriorKind.MRF, PriorKind.GAG),
        legacy_prior=PriorKind.MRF,
        default_rule=QuestionRule.ENTROPY,
        default_budget=60,
        evaluation_budget=60,
        score_noise=0.6,
        has_sightings=False,
        has_patch_heads=True,
        fits_categories_together=True,
        model_files=(MANIFEST_FILE, HEADS_FILE, FIELDS_FILE),
        stages=tuple(TrainingStage),
        stage_dependencies=(
            StageDependency(
                stage=TrainingStage.FIELDS,
                depends_on=TrainingStage.GRAPH,
                reason="it is learned from samples of the graph",
            ),
            StageDependency(
                stage=TrainingStage.DATA_MODELS,
                depends_on=TrainingStage.HEADS,
                reason="it describes the heads' answers",
            ),
            StageDependency(
                stage=TrainingStage.CALIBRATION,
                depends_on=TrainingStage.DATA_MODELS,
                reason="it discounts the data models",
            ),
        ),
    ),
}

# Used where the user names none. Beside a chosen model folder, it means "the folder's recipe".
DEFAULT_RECIPE = Recipe.DEFAULT
# The one that `--trunk`, `--patches` and the Model view's network outputs are about.
PATCH_HEADS_RECIPE = next(recipe for recipe in Recipe if recipe.spec.has_patch_heads)
