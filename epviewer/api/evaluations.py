"""The scores of methods and policies on labelled photos, as the Python interface gives them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

from epviewer.api.figures import Figure, PageKeywords, draw_budgets
from epviewer.api.policies import Policy, policy_name, to_own_policy
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.settings import PursuitMethod
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.util.progress import ignore_progress
from epviewer.workspace.pursue.runs import PursuitRun

BASELINE_METHODS = (PursuitMethod.RANDOM, PursuitMethod.TILING)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `Detector.evaluate` found. Printing it gives the summary that the command prints."""

    tables: dict[str, list[dict[str, Any]]] = field(repr=False)  # the command's, by name
    notes: tuple[str, ...]  # on what was scored, and on any photo that could not be

    def __str__(self) -> str:
        from epviewer.evaluation.report import format_summary

        return format_summary(self.tables)

    def figure(self, runs: str | Iterable[str] = (), **options: Unpack[PageKeywords]) -> Figure:
        """Precision and recall by budget, with a row of panels for each of the `runs`."""
        names = [runs] if isinstance(runs, str) else list(runs)
        return draw_budgets(self.tables["budgets"], names, options)


def evaluate_policies(
    *,
    detector: RecipeDetector,
    record: PursuitRun,
    source: Path,
    policies: Policy | Iterable[Policy] | Mapping[str, Policy],
    methods: Sequence[str],
    split: str | None,
    limit: int | None,
    images: Path | None,
) -> Evaluation:
    """Score `ep`, the `methods` and the `policies`, each with the settings of `record`."""
    from epviewer.evaluation.sources import MAIN_RUN
    from epviewer.services.scoring import evaluate_detector  # slow to import
    from epviewer.services.scoring_request import ScoringRequest

    settings = record.setup.settings
    runs = {MAIN_RUN: replace(settings, questions=None), f"ep-{settings.questions}": settings}
    for method in methods:
        if method not in BASELINE_METHODS:
            raise ValueError(f"the methods with a budget are random and tiling, and not {method}")
        runs[f"{method}-{settings.questions}"] = replace(settings, method=PursuitMethod(method))
    own_policies = {}
    for name, policy in _name_policies(policies):
        run = f"{name}-{settings.questions}"
        if run in runs:
            raise ValueError(f"two runs would be called {run}; give the policies by name in a dict")
        runs[run] = settings
        own_policies[run] = to_own_policy(policy, name, record, SCORE_THRESHOLD)
    request = ScoringRequest(
        source=source,
        model_folder=detector.folder,
        runs=runs,
        policies=own_policies,
        limit=limit,
        split=split,
        images=images,
        scores_outlines=False,
    )
    results = evaluate_detector(detector, request, ignore_progress)
    return Evaluation(tables=results.tables, notes=(*results.notes, *results.problems))


def _name_policies(
    policies: Policy | Iterable[Policy] | Mapping[str, Policy],
) -> list[tuple[str, Policy]]:
    if isinstance(policies, Mapping):
        return list(policies.items())
    functions = [policies] if callable(policies) else policies
    return [(policy_name(function), function) for function in functions]
