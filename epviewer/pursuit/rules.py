"""The names of the question policies. Their code is in `policies`, which needs NumPy."""

from enum import StrEnum


class QuestionRule(StrEnum):
    """Names the policy by which `ep` chooses its questions: the values of `--rule`."""

    ENTROPY = "entropy"  # of the annoint (eq. 2.7)
    INFORMATION = "information"  # between a step's answers and the scene (eq. 2.3)


# As the window lists them.
RULE_NAMES = {
    QuestionRule.INFORMATION: "By information",
    QuestionRule.ENTROPY: "By entropy",
}
