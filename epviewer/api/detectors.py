"""Loading a detector, and running it on a photo or on a whole labelled set."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from epviewer.api.arguments import checked_choice, checked_threshold, checked_whole_number
from epviewer.api.evaluations import Evaluation, evaluate_policies
from epviewer.api.images import ImageSource, decode_image, project_ground_truth
from epviewer.api.policies import Policy, policy_name, to_own_policy
from epviewer.api.projects import Photo, Project, load_known_table
from epviewer.api.runs import Run
from epviewer.pursuit import detector, recipes
from epviewer.pursuit.settings import (
    DeviceChoice,
    PriorKind,
    PursuitMethod,
    PursuitSettings,
    QuestionRule,
    Recipe,
)
from epviewer.records.detections import MIN_DRAFT_SCORE, SCORE_THRESHOLD
from epviewer.records.network_choice import NO_OPTIONS, DetectorOptions, NetworkSource
from epviewer.util.errors import UserError
from epviewer.util.progress import ignore_progress
from epviewer.workspace.pursue import run_files


class Detector:
    """A model with its networks loaded. `load_detector` makes one."""

    def __init__(
        self, loaded: detector.RecipeDetector, options: DetectorOptions = NO_OPTIONS
    ) -> None:
        self._detector = loaded
        self._options = options
        self.categories: tuple[str, ...] = tuple(loaded.category_names)
        self.networks: tuple[str, ...] = tuple(loaded.network_names)
        self.notes: tuple[str, ...] = tuple(loaded.notes)  # on what has nothing fitted

    def pursue(
        self,
        photo: ImageSource,
        *,
        method: str = "ep",
        questions: int | None = None,
        seed: int = 0,
        rule: str | None = None,
        policy: Policy | None = None,
        prior: str | None = None,
        threshold: float = SCORE_THRESHOLD,
        boxes_only: bool = False,
    ) -> Run:
        """The steps from 0 on, each worked out when it is asked for.

        `photo` is a path, a PIL image, an RGB array, or a project's photo, which alone brings a
        stored homography and labels. `policy` is a function from a step to the annocell to ask
        about next. Detections that score under `threshold` are left out. The rest is as for
        `epviewer detect`.
        """
        if policy is not None and (method != PursuitMethod.EP or rule is not None):
            raise ValueError("a policy chooses the questions, so it takes no method and no rule")
        if policy is not None and questions is None:
            questions = self._detector.recipe.spec.default_budget
        settings = PursuitSettings(
            method=checked_choice("method", method, PursuitMethod),
            questions=None if questions is None else checked_whole_number("questions", questions),
            seed=checked_whole_number("seed", seed),
            rule=None if rule is None else checked_choice("rule", rule, QuestionRule),
            prior=None if prior is None else checked_choice("prior", prior, PriorKind),
            boxes_only=boxes_only,
        )
        if questions is not None and not settings.method.takes_budget:
            raise ValueError(f"the method {method} takes no number of questions")
        threshold = checked_threshold(threshold)
        settings.resolve_prior(self._detector.recipe)  # raises for one that the recipe lacks

        record = run_files.new_run(self._detector, settings, self._options)
        own_policy = None
        if policy is not None:
            own_policy = to_own_policy(policy, policy_name(policy), record, threshold)
            record.branch_title = f"Policy {own_policy.name}"
        decoded = decode_image(photo)
        photo_run = run_files.PhotoRun(record, decoded, decoded.path.name)
        if isinstance(photo, Photo):
            record.known_table = load_known_table(photo)
            ground_truth = project_ground_truth(photo, record.categories)
            photo_run = replace(photo_run, photo_name=photo.name, ground_truth=ground_truth)
        self._detector.prepare(settings, ignore_progress)
        return Run(photo_run, threshold, self._detector, own_policy)

    def suggest(
        self,
        project: Project | str | PathLike[str],
        *,
        threshold: float = MIN_DRAFT_SCORE,
        split: str | None = None,
        limit: int | None = None,
    ) -> str:
        """Add drafts to a project's photos, as `epviewer suggest` does, and say what was added.

        A photo that cannot be used is a warning.
        """
        from epviewer.services.suggesting import batch  # slow to import

        request = batch.SuggestRequest(threshold=threshold, split=split, limit=limit)
        path = project.path if isinstance(project, Project) else Path(project)
        with batch.open_for_drafting(path) as opened:
            drafter = batch.ProjectDrafter(opened, request, ignore_progress)
            drafter.run(self._detector, on_failure=warnings.warn)
        return drafter.outcome.summary

    def evaluate(
        self,
        labels: Project | str | PathLike[str],
        policies: Policy | Iterable[Policy] | Mapping[str, Policy] = (),
        *,
        methods: str | Iterable[str] = (),
        questions: int | None = None,
        seed: int = 0,
        split: str | None = None,
        limit: int | None = None,
        images: str | PathLike[str] | None = None,
    ) -> Evaluation:
        """Score policies of your own beside `ep`, on the same photos and at the same budget.

        `labels` is a project or a COCO file. `methods` adds "random" or "tiling", and `limit` takes
        only the first photos. The rest is as for `epviewer evaluate`.
        """
        if questions is None:
            questions = self._detector.recipe.spec.evaluation_budget
        if limit is not None:
            limit = checked_whole_number("limit", limit, least=1)
        settings = PursuitSettings(
            questions=checked_whole_number("questions", questions, least=1),
            seed=checked_whole_number("seed", seed),
            boxes_only=True,
        )
        return evaluate_policies(
            detector=self._detector,
            record=run_files.new_run(self._detector, settings, self._options),
            source=labels.path if isinstance(labels, Project) else Path(labels),
            policies=policies,
            methods=[methods] if isinstance(methods, str) else list(methods),
            split=split,
            limit=limit,
            images=None if images is None else Path(images),
        )


def load_detector(
    model: str | PathLike[str] | None = None,
    *,
    recipe: str = "default",
    device: str = "auto",
    networks: NetworkSource | Iterable[NetworkSource] | None = None,
    find: str | Iterable[str] | None = None,
) -> Detector:
    """The recipe's shipped model, or a folder made by `epviewer train`, which brings its recipe.

    `networks` take the place of the model's own. Each is "detr" or "owl", the hub name or the
    folder of a transformers detector, or a function from a PIL image to rows of a name, a score
    and a box. `find` names further categories. Each of the detector's `notes` is also a warning.

    The first call on a machine downloads the networks and prepares them, which takes minutes.
    """
    folder = None if model is None else Path(model)
    options = DetectorOptions.parse(networks, find)
    loaded = recipes.load_detector(
        folder,
        checked_choice("recipe", recipe, Recipe),
        checked_choice("device", device, DeviceChoice),
        options=options,
    )
    for note in loaded.notes:
        warnings.warn(note, stacklevel=2)
    return Detector(loaded, options)


def load_run(
    path: str | PathLike[str],
    detector: Detector | None = None,
    *,
    policy: Policy | None = None,
    threshold: float = SCORE_THRESHOLD,
) -> Run:
    """Read a run file. Its steps and figures need no network.

    With the `detector` that made it, the run can go on: by its method, or by a `policy`.
    """
    threshold = checked_threshold(threshold)
    photo_run = run_files.load_run(Path(path))
    record = photo_run.run
    if detector is None:
        if policy is not None:
            raise ValueError("a policy needs the detector too: load_run(path, detector)")
        return Run(photo_run, threshold, None)
    assert record.detector_info is not None
    loaded = detector._detector
    if record.detector_info.identity != loaded.model_hash:
        raise UserError(
            f"{path}: it was made with the model {record.detector_info.identity}, and this "
            f"detector is {loaded.model_hash}; without a detector it can still be read"
        )
    own_policy = None
    if policy is not None:
        own_policy = to_own_policy(policy, policy_name(policy), record, threshold)
    return Run(photo_run, threshold, loaded, own_policy)
