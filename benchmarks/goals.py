"""Printing figures beside their goals."""


class Goals:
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
