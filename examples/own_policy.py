"""A question policy of your own: run it, take part in it, keep it, draw it and score it.

python examples/own_policy.py                  # on the demo
python examples/own_policy.py my-photos/ --out results/ --show
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

import epviewer

DEMO = Path(__file__).parents[1] / "data"
QUESTIONS = 4

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("project", nargs="?", default=DEMO, help="a labelled project")
parser.add_argument("--out", type=Path, default=Path("out"), help="the folder to write to")
parser.add_argument("--photos", type=int, default=3, help="how many to score")
parser.add_argument("--show", action="store_true", help="open the run in the window")
arguments = parser.parse_args()


def coarse_first(step: epviewer.Step) -> int:
    """The most uncertain annocell, with a large one counting for more than a small one."""
    return int(np.argmax(step.entropies / (1 + step.levels)))


project = epviewer.open_project(arguments.project)
detector = epviewer.load_detector()

# Run the policy. A path, an array or a project's photo would do as well as a PIL image.
with Image.open(project.photos[0].path) as image:
    run = detector.pursue(image, policy=coarse_first, questions=QUESTIONS)
for step in run:
    print(f"step {step.number}: asked {step.asked.tolist()}, found {len(step.detections)}")
best = step.detections[0]
print(f"the best is a {best.category} at {best.score:.2f}; the networks' log odds for it:")
print(f"  {best.odds['networks']:+.1f} of {sum(best.odds.values()):+.1f}")

# Ask one more question: the smallest annocell that is likeliest to hold a glass.
glass_chances = step.chances[:, step.categories.index("glass")]
step = run.ask(np.argmax(glass_chances * step.askable * (step.levels == 3)))
question = step.questions[0]
print(f"annocell {question.annocell} has {len(question.answer.sightings)} sightings")

# Overrule that answer: say that nothing lies wholly inside. The original run is kept.
branch = run.overrule(question, [])
print(f"overruled: {len(step.detections)} detections became {len(branch.steps[-1].detections)}")

# A saved run gives its steps and its figures again with no network.
run.save(arguments.out / "run.epvrun")
saved = epviewer.load_run(arguments.out / "run.epvrun")
saved.steps[-1].figure(width=85).save(arguments.out / "detections.pdf")
saved.figure("questions").save(arguments.out / "questions.pdf")
saved.figure("maps", map="entropy").save(arguments.out / "entropy.svg")
if arguments.show:
    saved.show()

# Score the policy beside Entropy Pursuit, at the same budget.
evaluation = detector.evaluate(project, coarse_first, questions=QUESTIONS, limit=arguments.photos)
print(evaluation)
evaluation.figure().save(arguments.out / "precision-recall.pdf")
