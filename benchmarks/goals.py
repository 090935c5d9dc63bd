"""Printing figures beside their goals."""


class Goals:
    """Prints figures as they come, and remembers whether any has missed its goal."""

    missed = False

    def show(self, name: str, value: float, verdict: str = "") -> None:
        print(f"{name:<76} {value:9.3g}  {verdict}", flush=True)

    def at_most(self, name: str, value: float, goal: float) -> None:
        self._judge(name, value, f"at most {goal:g}", value <= goal)

    def at_least(self, name: str, value: float, goal: float) -> None:
        self._judge(name, value, f"at least {goal:g}", value >= goal)

    def _judge(self, name: str, value: float, goal: str, met: bool) -> None:
        self.missed |= not met
        self.show(name, value, f"{goal}: {'met' if met else 'MISSED'}")


def report_goals(at_least: dict, at_most: dict) -> int:
    """Print figures, each a name with its value and its goal. Returns the exit code."""
    goals = Goals()
    for name, (value, goal) in at_least.items():
        goals.at_least(name, value, goal)
    for name, (value, goal) in at_most.items():
        goals.at_most(name, value, goal)
    return int(goals.missed)
