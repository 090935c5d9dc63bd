import re
import subprocess
import sys
from pathlib import Path

import pytest

import epviewer
from epviewer.pursuit.model_folder import resolve_model_folder
from epviewer.pursuit.recipe_spec import Recipe

PACKAGE = Path(epviewer.__file__).parent
NAMES_A_RECIPE = re.compile(r'Recipe\.(DEFAULT|DISSERTATION)\b|"dissertation"')


def test_only_the_table_of_trainers_names_a_recipe_outside_pursuit():
    uses = []
    for path in sorted(PACKAGE.rglob("*.py")):
        relative = path.relative_to(PACKAGE)
        if relative.parts[0] == "pursuit":
            continue
        for line in path.read_text(encoding="utf-8").splitlines():
            if NAMES_A_RECIPE.search(line):
                uses.append((relative.as_posix(), line.strip()))
    assert [(file, line.partition(":")[0]) for file, line in uses] == [
        ("training/pipeline.py", "Recipe.DEFAULT"),
        ("training/pipeline.py", "Recipe.DISSERTATION"),
    ]


@pytest.mark.slow
def test_reading_a_spec_loads_nothing_heavy():
    code = (
        "import sys; from epviewer.pursuit.settings import Recipe; Recipe.DEFAULT.spec; "
        "assert not {'numpy', 'numba', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("recipe", Recipe)
def test_a_spec_agrees_with_itself_and_with_the_shipped_model(recipe):
    spec = recipe.spec
    assert spec.legacy_prior in spec.priors
    for dependency in spec.stage_dependencies:
        assert {dependency.stage, dependency.depends_on} <= set(spec.stages)
    folder = resolve_model_folder(None, recipe)
    assert all((folder / name).is_file() for name in spec.model_files)
