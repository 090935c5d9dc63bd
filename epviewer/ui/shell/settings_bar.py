"""The choice of run, and the settings with which a new one starts."""

from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QFormLayout, QMenu, QSizePolicy, QToolButton, QWidget, QWidgetAction

from epviewer.geometry.annocells import CELL_COUNT
from epviewer.pursuit.settings import (
    METHOD_NAMES,
    RECIPE_PRIORS,
    DeviceChoice,
    PriorKind,
    PursuitMethod,
    QuestionRule,
    Recipe,
)
from epviewer.ui.widgets import controls
from epviewer.workspace.pursue.runs import BUDGETED_METHODS, RunSetup
from epviewer.workspace.session import Session, ViewKind

RECIPES = {"Default recipe": Recipe.DEFAULT, "Dissertation": Recipe.DISSERTATION}
RULES = {"By information": QuestionRule.INFORMATION, "By entropy": QuestionRule.ENTROPY}
PRIOR_NAMES = {
    PriorKind.GAG: "The whole graph",
    PriorKind.MRF: "The field (MRF)",
    PriorKind.EVEN: "Evenly scattered",
}
DEVICES = {
    "Any device": DeviceChoice.AUTO,
    "CPU": DeviceChoice.CPU,
    "CUDA": DeviceChoice.CUDA,
    "MPS": DeviceChoice.MPS,
}


class SettingsBar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._playback = session.playback
        self.run = controls.ValueComboBox(
            self._playback.select_run, "This photo's runs, branches and saved runs", 10
        )
        self.recipe = controls.ValueComboBox(
            self._set_recipe, "The recipe: which networks and which scene model", 10
        )
        self.method = controls.ValueComboBox(self._set_method, "How the questions are chosen", 12)
        self.rule = controls.ValueComboBox(
            self._set_rule, "What Entropy Pursuit seeks the most of", 10
        )
        self.questions = controls.NumberSpinBox(
            CELL_COUNT,
            lambda n: self._set(questions=n or None),
            "The budget. The usual one is the recipe's own",
        )
        self.questions.setSingleStep(2)
        self.questions.setSuffix(" questions")
        self.questions.setSpecialValueText("Usual budget")
        self.seed = controls.NumberSpinBox(
            2**31 - 1, lambda n: self._set(seed=n), "One seed gives one run"
        )
        self.seed.setPrefix("Seed ")
        self.seed.setFixedWidth(86)
        self.device = controls.ValueComboBox(
            lambda device: self._start(replace(self._playback.setup, device=device)),
            "Where the networks run",
            7,
        )
        self.prior = controls.ValueComboBox(
            self._set_prior, "The prior over the objects on a table", 16
        )
        self._more = _popup("More", {"Questions": self.rule, "Prior": self.prior})
        parts = self.recipe, self.method, self.questions, self.seed, self.device, self._more
        self.setLayout(layout := controls.hbox(None, self.run, *parts))
        layout.setStretch(1, 8)
        layout.setSpacing(4)
        layout.setContentsMargins(6, 0, 4, 0)
        self.run.setMaximumWidth(380)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)

    def refresh(self) -> None:
        setup = self._playback.setup
        pursuing = self._session.view is ViewKind.PURSUE
        settings = setup.settings
        self.run.setVisible(pursuing)
        self.run.set_options(
            [
                ("Run: " * (not run.branch_title) + run.display_title, run)
                for run in self._session.runs.all
            ],
            self._playback.current_run,
        )
        self.recipe.set_options(RECIPES, setup.recipe)
        self.method.setVisible(pursuing)
        self.method.set_options(
            {name: method for method, name in METHOD_NAMES.items()}, settings.method
        )
        priors = {PRIOR_NAMES[prior]: prior for prior in RECIPE_PRIORS[setup.recipe]}
        self.prior.set_options(priors, settings.resolve_prior(setup.recipe))
        for part in (self.questions, self._more):
            part.setVisible(self._session.view is not ViewKind.MODEL)
        self.rule.set_options(RULES, settings.resolve_rule(setup.recipe))
        self.rule.setEnabled(settings.method is PursuitMethod.EP or not pursuing)
        self.questions.setEnabled(settings.method in BUDGETED_METHODS or not pursuing)
        if self.questions.isEnabled():  # or it keeps the budget for the next method that has one
            self.questions.set_value_silently(settings.questions or 0)
        self.seed.set_value_silently(settings.seed)
        self.device.set_options(DEVICES, setup.device)

    def _start(self, setup: RunSetup) -> None:
        self._playback.start_run(setup)
        self._session.comparison.resume()

    def _set(self, **changes: Any) -> None:
        setup = self._playback.setup
        if self._session.view is not ViewKind.PURSUE:
            setup = setup.with_method(PursuitMethod.EP)
        self._start(replace(setup, settings=replace(setup.settings, **changes)))

    def _set_method(self, method: PursuitMethod) -> None:
        setup = self._playback.setup
        budget = self.questions.value() or None
        setup = replace(setup, settings=replace(setup.settings, questions=budget))
        self._start(setup.with_method(method))

    def _set_rule(self, rule: QuestionRule) -> None:
        usual = replace(self._playback.setup.settings, rule=None).resolve_rule(
            self._playback.setup.recipe
        )
        self._set(rule=None if rule is usual else rule)

    def _set_prior(self, prior: PriorKind) -> None:
        self._set(prior=None if prior is RECIPE_PRIORS[self._playback.setup.recipe][0] else prior)

    def _set_recipe(self, recipe: Recipe) -> None:
        self._start(self._playback.setup.with_recipe(recipe))


def _popup(title: str, rows: dict[str, QWidget]) -> QToolButton:
    button = QToolButton()
    sheet = QWidget()
    button.setText(title)
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    form = QFormLayout(sheet)
    for words, widget in rows.items():
        form.addRow(words, widget)
    (holder := QWidgetAction(button)).setDefaultWidget(sheet)
    button.setMenu(menu := QMenu(button))
    menu.addAction(holder)
    return button
