"""What a run is called in the window."""

from epviewer.pursuit.recipe_spec import DEFAULT_RECIPE
from epviewer.pursuit.settings import METHOD_NAMES, PursuitMethod, PursuitSettings, Recipe
from epviewer.records.network_choice import NO_OPTIONS, DetectorOptions
from epviewer.util.text import format_count


def run_title(
    recipe: Recipe, settings: PursuitSettings, options: DetectorOptions = NO_OPTIONS
) -> str:
    """The name of a run's method, and those of its settings that differ from the defaults."""
    parts = [METHOD_NAMES[settings.method]]
    if recipe is not DEFAULT_RECIPE:
        parts.append(f"{recipe} recipe")
    if options:
        parts.append(options.title)
    if settings.rule and settings.method is PursuitMethod.EP:
        parts.append(f"by {settings.rule}")
    if settings.prior:
        parts.append(f"{settings.prior} prior")
    if settings.questions:
        parts.append(format_count(settings.questions, "question"))
    if settings.boxes_only:
        parts.append("boxes only")
    if settings.seed:
        parts.append(f"seed {settings.seed}")
    return ", ".join(parts)
