"""Reads the inspector's sentences as a reader would, and checks each against the steps' records.

It uses none of the code that writes them. A sentence that it cannot read counts as false.
"""

import math
import re
from collections import Counter

import numpy as np

from epviewer.geometry import annocells, boxes

NUMBER = r"(\d+\.\d+|unlisted)"
SHIFT = rf"([\w ]+) \({NUMBER} → {NUMBER}\)"
SAME_PLACE_IOU = 0.75  # from which a reader takes two boxes for one


def chance(step, cell, category):
    marginals = step.belief.marginals[cell]
    return sum(float(p) for annoint, p in enumerate(marginals) if annoint >> category & 1)


def objects_of(step):
    """By identity: category, score and box."""
    found = step.detections
    assert len(set(found.identities)) == len(found.scores)
    rows = zip(found.categories, found.scores, found.boxes, strict=True)
    return dict(zip(found.identities.tolist(), rows, strict=True))


def is_written_as(value, text):
    return value == 0 if text == "unlisted" else abs(value - float(text)) < 0.00501


def split_list(text):
    return re.split(r", | and ", text)


class QuestionChecker:
    """The facts of one question. `kinds` counts the kinds of sentence that it has checked."""

    def __init__(self, steps, row, names, frame, *, threshold, noise):
        self.before, self.after = steps[-2:]
        self.row = row
        self.cell = int(self.after.answers.cells[row])
        self.names = list(names)
        self.frame = frame
        self.threshold = threshold
        self.noise = noise if self.after.belief else 0.01
        self.old = objects_of(self.before)
        self.new = objects_of(self.after)
        self.kinds = Counter()

    def scores(self, identity):
        return [one[identity][1] if identity in one else 0 for one in (self.old, self.new)]

    def crossings(self, sign):
        """The identities that came on show (1) or left it (-1)."""
        shown = {
            identity: [int(score >= self.threshold) for score in self.scores(identity)]
            for identity in {*self.old, *self.new}
        }
        return [identity for identity, (old, new) in shown.items() if new - old == sign]

    def could_be_credited(self, identity):
        old, new = self.scores(identity)
        places = [
            self.frame.to_unit(one[identity][2]) for one in (self.old, self.new) if identity in one
        ]
        patches = annocells.BOXES[self.after.answers.cells]
        was_shown = any(boxes.covered_share(box, patches).max() >= 0.3 for box in places)
        return abs(new - old) >= self.noise and (was_shown or self.was_sighted(identity))

    def was_sighted(self, identity):
        sightings = self.after.answers.sightings
        if identity not in self.new or not sightings:
            return False
        category, _, box = self.new[identity]
        overlaps = boxes.iou(sightings.boxes, self.frame.to_unit(box))
        return bool(overlaps[sightings.categories == category].any())

    def is_contradicted(self, identity):
        """Whether a reader sees a box in the same place that has the score said to be gone."""
        old, new = self.scores(identity)
        high, low = (self.old, self.new) if old > new else (self.new, self.old)
        category, score, box = high[identity]
        return any(
            other not in high or high[other][1] < score - self.noise
            for other, (other_category, other_score, other_box) in low.items()
            if other_category == category
            and other_score > score - self.noise / 2
            and boxes.iou(box, other_box) >= SAME_PLACE_IOU
        )

    def check_effect(self, text):
        crossing_count = 0
        for sentence in re.split(r"(?<=\.) ", text):
            if sentence.startswith("Here, "):
                self.check_here(sentence[len("Here, ") : -1])
            elif match := re.fullmatch(r"The answer(s?) (.+)\.", sentence):
                assert bool(match[1]) == (len(self.after.answers.cells) > 1)
                crossing_count += sum(map(self.check_deed, split_list(match[2])))
            else:
                pattern = rf"With no clear cause, (.+) crossed {self.threshold:.2f}\."
                crossing_count += self.check_unexplained(re.fullmatch(pattern, sentence)[1])
        assert crossing_count == len(self.crossings(1)) + len(self.crossings(-1))

    def check_unexplained(self, subject):
        """Check what is said to have crossed the threshold by itself, and count it."""
        self.kinds["unexplained"] += 1
        if match := re.fullmatch(r"(\d+) scores", subject):
            return int(match[1])
        assert self.is_shift_of_any(subject, self.crossings(1) + self.crossings(-1))
        return 1

    def is_shift_of_any(self, text, identities):
        name, *written = re.fullmatch(SHIFT, text).groups()
        return any(
            self.names[(self.old | self.new)[identity][0]] == name
            and all(map(is_written_as, self.scores(identity), written))
            for identity in identities
        )

    def check_here(self, text):
        if match := re.fullmatch(
            r"no chance moved by (\d+) points(?:; still in doubt: (.+))?", text
        ):
            for category in range(len(self.names)):
                old, new = (chance(step, self.cell, category) for step in (self.before, self.after))
                assert abs(new - old) < int(match[1]) / 100 + 1e-6
            self.check_doubts(match[2], self.after)
            self.kinds["steady"] += 1
            return
        for part in split_list(text):
            name, old, new = re.fullmatch(r"(.+?)(?: went)? from (\d+)% to (\d+)%", part).groups()
            for step, percent in ((self.before, old), (self.after, new)):
                assert (
                    abs(100 * chance(step, self.cell, self.names.index(name)) - int(percent)) < 0.51
                )
            assert abs(int(new) - int(old)) >= 14
            self.kinds["annobit"] += 1

    def check_doubts(self, text, step):
        chances = {name: chance(step, self.cell, index) for index, name in enumerate(self.names)}
        if text is None:
            assert not any(0.101 < value < 0.899 for value in chances.values())
            return
        for part in split_list(text):
            name, percent = re.fullmatch(r"(.+) (\d+)%", part).groups()
            assert abs(100 * chances[name] - int(percent)) < 0.51
            assert 10 <= int(percent) <= 90
            self.kinds["doubt"] += 1

    def check_deed(self, text):
        """Check one thing that the answers are said to have done, and count its crossings."""
        verb, rest = text.split(" ", 1)
        self.kinds[verb] += 1
        if text == "had no clear effect on a score":
            return 0
        if verb == "moved":
            moved = [
                identity
                for identity in {*self.old} & {*self.new}
                if min(self.scores(identity)) >= self.threshold
                and boxes.iou(self.old[identity][2], self.new[identity][2]) < SAME_PLACE_IOU
            ]
            assert 0 < int(re.fullmatch(r"(\d+) box(es)?", rest)[1]) <= len(moved)
            return 0
        sign = {"added": 1, "raised": 1, "removed": -1, "lowered": -1}[verb]
        is_crossing = verb in ("added", "removed")
        candidates = [
            identity
            for identity in (self.crossings(sign) if is_crossing else {*self.old, *self.new})
            if np.sign(np.diff(self.scores(identity))) == sign
            and self.could_be_credited(identity)
            and not self.is_contradicted(identity)
        ]
        if match := re.fullmatch(r"(\d+) detections", rest):
            assert int(match[1]) <= len(candidates)
            return int(match[1])
        assert self.is_shift_of_any(rest, candidates)
        return int(is_crossing)

    def check_reason(self, text):
        ranking = self.after.ranking
        assert text.startswith("You chose") == self.after.is_user_chosen
        if not ranking:
            assert not re.search("most|greatest|best", text)
            return
        bits = ranking.scores[self.row]
        lead = bits - ranking.runner_up_scores[self.row].max()
        assert abs(float(re.search(r"(\d+\.\d) bits", text)[1]) - bits) < 0.0501
        if match := re.search(r"against (\S+) for the best of the others", text):
            assert abs(float(match[1]) - (bits - lead)) < 0.0501
            self.kinds["against"] += 1
            return
        claim = re.search(r"(among the|the) greatest|(roughly the|the) most|best pair", text)[0]
        self.kinds[claim] += 1
        assert ("greatest" in claim) == ranking.is_by_entropy
        if claim == "best pair":
            assert lead < 0 < ranking.scores.sum() - (bits - lead) + 1e-4
        else:
            assert lead >= (0.05 if claim.startswith("the") else -0.05) - 1e-6
        if claim == "the greatest":
            assert bits == ranking.scores.max()
        if ranking.information_breakdown is None:
            doubts = re.search(r"in doubt: (.+)\.", text)
            self.check_doubts(doubts and doubts[1], self.before)
        elif match := re.search(
            r"(\d+)% of it about (whether each|the exact box of each|any) (\w+)", text
        ):
            term = ["whether each", "the exact box of each", "any"].index(match[2])
            part = ranking.information_breakdown[self.row, self.names.index(match[3]), term]
            assert abs(100 * part / bits - int(match[1])) < 0.6
            self.kinds["topic"] += 1

    def check_sightings(self, text):
        sightings = self.after.answers.sightings
        counts = Counter()
        for row, category, score, is_cut in zip(
            sightings.answer_rows, sightings.categories, sightings.scores, sightings.is_truncated,
            strict=True,
        ):  # fmt: skip
            if row == self.row and category < len(self.names):
                clear_kind = "cut by the edge" if is_cut else self.names[category]
                counts["faint" if score < 0.4 else clear_kind] += 1
        if self.after.answers.is_certain[self.row]:
            del counts["faint"]
        written = {}
        for part in split_list(re.fullmatch(r"Sightings: (.+)\.", text)[1]):
            if part != "none":
                kind = re.sub(r"^\d+ | \N{MULTIPLICATION SIGN} \d+$", "", part)
                written[kind] = int(re.search(r"\d+", part)[0])
        assert written == counts
        self.kinds["sightings"] += 1


def check_object(card, steps, identity, frame, threshold):
    """Check the card of one object at the last of the steps, and count its kinds of sentence."""
    scores = [objects_of(step).get(identity, (0, 0))[1] for step in steps]
    text = card.describe_history(threshold)
    if match := re.match(r"Lost at step (\d+), from (\d\.\d+)", text):
        step = int(match[1])
        assert max(scores[step:]) < threshold <= scores[step - 1]
        assert is_written_as(scores[step - 1], match[2])
    elif match := re.match(r"On show since step (\d+)", text):
        step = int(match[1])
        assert max(scores[step - 1 : step], default=0) < threshold <= min(scores[step:])
    else:
        match = re.match(r"Never on show: at most (\d\.\d+), at step (\d+)", text)
        assert scores[int(match[2])] == max(scores) < threshold
        assert is_written_as(max(scores), match[1])
    kinds = Counter([text.split()[0]])

    record = card.history.record
    if scores[-1]:
        assert is_written_as(scores[-1], card.title.split()[-1])
    else:
        assert re.search("under 0.01|score 0.01|no longer detected", card.title)
    if rows := card.odds_rows:
        total = sum(row.log_odds for row in rows)
        assert abs(1 / (1 + math.exp(-total)) - record.scores[0]) < 0.003  # less hidden zeros
        assert abs(rows[-1].score - record.scores[0]) < 0.003
        assert next(row for row in rows if row.term == "misses").log_odds < 1e-3
        kinds["odds"] += 1

    answers = [
        step.answers.select_row(row) for step in steps for row in range(len(step.answers.cells))
    ]
    box = frame.to_unit(record.boxes[0])
    for evidence in card.evidence:
        sightings = answers[evidence.question].sightings
        kinds[evidence.verdict.name] += 1
        if not sightings:
            continue
        overlaps = boxes.iou(sightings.boxes, box) * (sightings.categories == record.categories[0])
        if evidence.verdict.name == "MISSED":
            assert boxes.covered_share(box, annocells.BOXES[evidence.cell]) >= 0.89
            assert not (overlaps > 0.55).any()
        else:
            assert evidence.score in sightings.scores[overlaps > 0]
            assert evidence.score >= 0.4 or not evidence.is_supporting
    return kinds
