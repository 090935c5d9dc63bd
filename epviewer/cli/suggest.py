"""`epviewer suggest`."""

from collections.abc import Callable
from pathlib import Path

from epviewer.cli.console import print_message
from epviewer.pursuit.detector import RecipeDetector
from epviewer.services.suggesting.batch import ProjectDrafter, SuggestRequest, open_for_drafting
from epviewer.util.garbage_collection import gc_paused
from epviewer.util.progress import ProgressCallback


def run_suggest(
    path: Path,
    request: SuggestRequest,
    load_detector: Callable[[], RecipeDetector],
    on_progress: ProgressCallback,
    find_model_hash: Callable[[], str] | None = None,
) -> bool:
    """Draft a project's photos, and say what was added. Returns whether none failed.

    `find_model_hash` tells the detector's hash without its networks, which then need not load if
    it has drafted every photo.
    """
    with open_for_drafting(path) as project:
        drafter = ProjectDrafter(project, request, on_progress)
        has_work = bool(drafter.open_photos)
        if has_work and find_model_hash:
            has_work = not drafter.skip_if_all_drafted(find_model_hash())
        if has_work:
            with gc_paused(for_good=True):
                detector = load_detector()
            for note in detector.notes:
                print_message(note)
            try:
                drafter.run(detector, on_failure=print_message)
            except BaseException:
                advice = "the same command goes on from there"
                print_message(f"{project.path}: {drafter.outcome.summary}, and stopped; {advice}")
                raise
    print_message(f"{project.path}: {drafter.outcome.summary}")
    return not drafter.outcome.failures
