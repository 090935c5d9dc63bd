"""The choice of run, and the settings with which a new one starts."""

from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QFormLayout, QMenu, QSizePolicy, QToolButton, QWidget, QWidgetAction

from epviewer.geometry.annocells import CELL_COUNT
from epviewer.pursuit.settings import METHOD_NAMES, PRIORS, Device, Method, Prior, Recipe, Rule
from epviewer.ui import widgets
from epviewer.workspace.desk import Desk, View
from epviewer.workspace.runs import LIMITED, Setup

RECIPES = {"Default recipe": Recipe.DEFAULT, "Dissertation": Recipe.DISSERTATION}
RULES = {"By information": Rule.INFORMATION, "By entropy": Rule.ENTROPY}
PRIOR_NAMES = {
    Prior.GAG: "The whole graph",
    Prior.MRF: "The field (MRF)",
    Prior.EVEN: "Evenly scattered",
}
DEVICES = {"Any device": Device.AUTO, "CPU": Device.CPU, "CUDA": Device.CUDA, "MPS": Device.MPS}


class SettingsBar(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk, self._playback = desk, desk.playback
        self.run = widgets.Options(
            self._playback.choose, "This photo's runs, branches and saved runs", 10
        )
        self.recipe = widgets.Options(
            self._set_recipe, "The recipe: which networks and which scene model", 10
        )
        self.method = widgets.Options(self._set_method, "How the questions are chosen", 12)
        self.rule = widgets.Options(self._set_rule, "What Entropy Pursuit seeks the most of", 10)
        self.questions = widgets.Number(
            CELL_COUNT,
            lambda n: self._set(questions=n or None),
            "The budget. The usual one is the recipe's own",
        )
        self.questions.setSingleStep(2)
        self.questions.setSuffix(" questions")
        self.questions.setSpecialValueText("Usual budget")
        self.seed = widgets.Number(2**31 - 1, lambda n: self._set(seed=n), "One seed gives one run")
        self.seed.setPrefix("Seed ")
        self.seed.setFixedWidth(86)
        self.device = widgets.Options(
            lambda device: self._start(replace(self._playback.setup, device=device)),
            "Where the networks run",
            7,
        )
        self.prior = widgets.Options(self._set_prior, "The prior over the objects on a table", 16)
        self._more = _popup("More", {"Questions": self.rule, "Prior": self.prior})
        parts = self.recipe, self.method, self.questions, self.seed, self.device, self._more
        self.setLayout(layout := widgets.row(None, self.run, *parts))
        layout.setStretch(1, 8)
        layout.setSpacing(4)
        layout.setContentsMargins(6, 0, 4, 0)
        self.run.setMaximumWidth(380)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)

    def refresh(self) -> None:
        setup, pursuing = self._playback.setup, self._desk.view is View.PURSUE
        settings = setup.settings
        self.run.setVisible(pursuing)
        self.run.offer(
            [("Run: " * (not run.branch) + run.listed, run) for run in self._desk.runs.all],
            self._playback.current,
        )
        self.recipe.offer(RECIPES, setup.recipe)
        self.method.setVisible(pursuing)
        self.method.offer({name: method for method, name in METHOD_NAMES.items()}, settings.method)
        priors = {PRIOR_NAMES[prior]: prior for prior in PRIORS[setup.recipe]}
        self.prior.offer(priors, settings.prior_in(setup.recipe))
        for part in (self.questions, self._more):
            part.setVisible(self._desk.view is not View.MODEL)
        self.rule.offer(RULES, settings.rule_in(setup.recipe))
        self.rule.setEnabled(settings.method is Method.EP or not pursuing)
        self.questions.setEnabled(settings.method in LIMITED or not pursuing)
        if self.questions.isEnabled():  # or it keeps the budget for the next method that has one
            self.questions.show_number(settings.questions or 0)
        self.seed.show_number(settings.seed)
        self.device.offer(DEVICES, setup.device)

    def _start(self, setup: Setup) -> None:
        self._playback.start(setup)
        self._desk.comparing.resume()

    def _set(self, **changes: Any) -> None:
        setup = self._playback.setup
        if self._desk.view is not View.PURSUE:
            setup = setup.with_method(Method.EP)
        self._start(replace(setup, settings=replace(setup.settings, **changes)))

    def _set_method(self, method: Method) -> None:
        setup, budget = self._playback.setup, self.questions.value() or None
        setup = replace(setup, settings=replace(setup.settings, questions=budget))
        self._start(setup.with_method(method))

    def _set_rule(self, rule: Rule) -> None:
        usual = replace(self._playback.setup.settings, rule=None).rule_in(
            self._playback.setup.recipe
        )
        self._set(rule=None if rule is usual else rule)

    def _set_prior(self, prior: Prior) -> None:
        self._set(prior=None if prior is PRIORS[self._playback.setup.recipe][0] else prior)

    def _set_recipe(self, recipe: Recipe) -> None:
        self._start(self._playback.setup.with_recipe(recipe))


def _popup(title: str, rows: dict[str, QWidget]) -> QToolButton:
    button, sheet = QToolButton(), QWidget()
    button.setText(title)
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    form = QFormLayout(sheet)
    for words, widget in rows.items():
        form.addRow(words, widget)
    (holder := QWidgetAction(button)).setDefaultWidget(sheet)
    button.setMenu(menu := QMenu(button))
    menu.addAction(holder)
    return button
