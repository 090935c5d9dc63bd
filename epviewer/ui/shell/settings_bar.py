"""The choice of run, and the settings with which a new one starts."""

from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QFormLayout, QMenu, QSizePolicy, QToolButton, QWidget, QWidgetAction

from epviewer.geometry.annocells import CELL_COUNT
from epviewer.pursuit.rules import RULE_NAMES
from epviewer.pursuit.settings import (
    METHOD_NAMES,
    DeviceChoice,
    PriorKind,
    PursuitMethod,
    QuestionRule,
    Recipe,
)
from epviewer.ui.widgets import controls
from epviewer.ui.widgets.action_buttons import ActionButtons
from epviewer.workspace.pursue.runs import BUDGETED_METHODS, RunSetup
from epviewer.workspace.session import Session, ViewKind

MAX_SEED = 2**31 - 1  # the most that a spin box holds
RECIPES = {recipe.spec.title: recipe for recipe in Recipe}
METHODS = {name: method for method, name in METHOD_NAMES.items()}
RULES = {name: rule for rule, name in RULE_NAMES.items()}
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
    """The toolbar's controls for the detector. Changing a setting starts a run with it."""

    def __init__(self, session: Session, buttons: ActionButtons) -> None:
        super().__init__()
        self._session = session
        self._playback = session.playback
        self.run = controls.ValueComboBox(
            self._playback.select_run, "This photo's runs, branches and saved runs", min_letters=10
        )
        self.run.setMaximumWidth(380)
        self.recipe = controls.ValueComboBox(
            self._set_recipe, "The recipe: which networks and which scene model", min_letters=10
        )
        self.method = controls.ValueComboBox(
            self._set_method, "How the questions are chosen", min_letters=12
        )
        self.rule = controls.ValueComboBox(
            self._set_rule, "What Entropy Pursuit seeks the most of", min_letters=10
        )
        self.questions = controls.NumberSpinBox(
            CELL_COUNT, self._set_budget, "The budget. The usual one is the recipe's own"
        )
        self.questions.setSingleStep(2)
        self.questions.setSuffix(" questions")
        self.questions.setSpecialValueText("Usual budget")
        self.seed = controls.NumberSpinBox(MAX_SEED, self._set_seed, "One seed gives one run")
        self.seed.setPrefix("Seed ")
        self.seed.setFixedWidth(86)
        self.device = controls.ValueComboBox(
            self._set_device, "Where the networks run", min_letters=7
        )
        self.prior = controls.ValueComboBox(
            self._set_prior, "The prior over the objects on a table", min_letters=16
        )
        self.boxes_only = controls.checkbox("Boxes only", self._set_boxes_only)
        self.boxes_only.setToolTip("Quicker, but with no outlines and only a rough table")
        self._more_button = _popup_button(
            "More", {"Questions": self.rule, "Prior": self.prior, "Segmenter": self.boxes_only}
        )

        layout = controls.hbox(
            None,
            self.run,
            self.recipe,
            buttons.create_button("Choose networks and labels"),
            self.method,
            self.questions,
            self.seed,
            self.device,
            self._more_button,
        )
        self.setLayout(layout)
        layout.setStretch(1, 8)
        layout.setSpacing(4)
        layout.setContentsMargins(6, 0, 4, 0)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)

    def refresh(self) -> None:
        setup = self._playback.setup
        settings = setup.settings
        is_pursuing = self._session.view is ViewKind.PURSUE
        self.run.setVisible(is_pursuing)
        self._list_runs()
        self.recipe.set_options(RECIPES, setup.recipe)
        self.method.setVisible(is_pursuing)
        self.method.set_options(METHODS, settings.method)
        priors = {PRIOR_NAMES[prior]: prior for prior in setup.recipe.spec.priors}
        self.prior.set_options(priors, settings.resolve_prior(setup.recipe))
        for widget in (self.questions, self._more_button):
            widget.setVisible(self._session.view is not ViewKind.MODEL)
        self.rule.set_options(RULES, settings.resolve_rule(setup.recipe))
        self.rule.setEnabled(settings.method is PursuitMethod.EP or not is_pursuing)
        self.questions.setEnabled(settings.method in BUDGETED_METHODS or not is_pursuing)
        if self.questions.isEnabled():  # or it keeps the budget for the next method that has one
            self.questions.set_value_silently(settings.questions or 0)
        is_evaluating = self._session.view is ViewKind.EVALUATE  # which has its own switch
        self.boxes_only.setChecked(
            not self._session.evaluation.scores_outlines if is_evaluating else settings.boxes_only
        )
        self.boxes_only.setEnabled(not is_evaluating)
        self.seed.set_value_silently(settings.seed)
        self.device.set_options(DEVICES, setup.device)

    def _list_runs(self) -> None:
        options = []
        for run in self._session.runs.all:
            text = run.display_title if run.branch_title else f"Run: {run.display_title}"
            options.append((text, run))
        self.run.set_options(options, self._playback.current_run)

    def _start_run(self, setup: RunSetup) -> None:
        self._playback.start_run(setup)
        self._session.comparison.resume()

    def _change_settings(self, **changes: Any) -> None:
        setup = self._playback.setup
        if self._session.view is not ViewKind.PURSUE:
            setup = setup.with_method(PursuitMethod.EP)
        self._start_run(replace(setup, settings=replace(setup.settings, **changes)))

    def _set_recipe(self, recipe: Recipe) -> None:
        self._start_run(self._playback.setup.with_recipe(recipe))

    def _set_device(self, device: DeviceChoice) -> None:
        self._start_run(replace(self._playback.setup, device=device))

    def _set_method(self, method: PursuitMethod) -> None:
        setup = self._playback.setup
        budget = self.questions.value() or None
        setup = replace(setup, settings=replace(setup.settings, questions=budget))
        self._start_run(setup.with_method(method))

    def _set_seed(self, seed: int) -> None:
        self._change_settings(seed=seed)

    def _set_boxes_only(self, boxes_only: bool) -> None:
        self._change_settings(boxes_only=boxes_only)

    # In the settings, None stands for the recipe's default.

    def _set_budget(self, question_count: int) -> None:
        self._change_settings(questions=question_count or None)

    def _set_rule(self, rule: QuestionRule) -> None:
        is_default = rule is self._playback.setup.recipe.spec.default_rule
        self._change_settings(rule=None if is_default else rule)

    def _set_prior(self, prior: PriorKind) -> None:
        is_default = prior is self._playback.setup.recipe.spec.default_prior
        self._change_settings(prior=None if is_default else prior)


def _popup_button(title: str, rows: dict[str, QWidget]) -> QToolButton:
    """A button that drops down a form of labelled widgets."""
    form_widget = QWidget()
    form = QFormLayout(form_widget)
    for label, widget in rows.items():
        form.addRow(label, widget)
    button = QToolButton()
    button.setText(title)
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    form_action = QWidgetAction(button)
    form_action.setDefaultWidget(form_widget)
    menu = QMenu(button)
    menu.addAction(form_action)
    button.setMenu(menu)
    return button
