"""The scene that `epviewer detect` finds in real photos, by the independent scorers.

    python benchmarks/scene.py ../shared

It scores outlines and the posterior on `photos/val`, and the table and its plane on `tabletops`.
It exits with 1 if a goal is missed.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from goals import Goals


def detect(photos: Path, out: Path, *options) -> None:
    command = [sys.executable, "-m", "epviewer", "detect", photos, "--out", out, "--force"]
    subprocess.run([*command, *options], check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared", type=Path)
    parser.add_argument("--out", type=Path, default=Path("out/scene"))
    args = parser.parse_args()
    shared = args.shared
    val = args.out / "val.json"
    runs = args.out / "runs"
    tabletops = args.out / "tabletops.json"
    detect(shared / "photos/val", val, "--figures", runs, "--figure-format", "json")
    detect(shared / "tabletops/photos", tabletops)

    def score(scorer: str, truth: str, found: Path) -> dict:
        command = [sys.executable, shared / "tools" / scorer, shared / truth, found, "--json"]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)

    goals = Goals()
    by_category = score("score.py", "photos/val.json", val)["box"]
    goals.at_least("box AP50 without plates", by_category["without_plate"], 0.81)

    outlines = score("score_outlines.py", "photos/val_outlines.json", val)
    goals.at_least("mask AP", outlines["mask AP"]["mean"], 0.53)
    goals.at_least("the same for utensils", outlines["mask AP"]["utensil"], 0.28)
    goals.at_least("box AP, from 0.5 to 0.95", outlines["box AP"]["mean"], 0.61)
    goals.at_least("ready", outlines["drafts"]["ready"], 0.65)
    goals.at_most("extra", outlines["drafts"]["extra"], 1.5)

    posterior = score("score_posterior.py", "photos/val.json", runs)["all"]
    goals.at_least("annobits: sure", posterior["sure"], 0.98)
    goals.at_most("annobits: error", posterior["error"], 0.05)
    goals.at_most("annobits: unsupported", posterior["unsupported"], 0.01)

    tables = score("score_tables.py", "tabletops/truth.json", tabletops)
    goals.at_least("top", tables["all"]["top"], 0.92)
    goals.at_most("tilt, in degrees", tables["all"]["tilt"], 2)
    goals.at_most("shape", tables["all"]["shape"], 0.02)
    goals.at_most("length", tables["all"]["length"], 0.13)
    goals.at_least("marked reliable", tables["reliable"]["photos"], 20)
    goals.at_most("of those, over 10% off in shape", tables["reliable"]["shape over 10%"], 1)
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
