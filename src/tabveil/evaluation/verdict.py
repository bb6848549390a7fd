"""From the attacks' outcomes to one verdict."""

from tabveil.evaluation.results import Privacy, Verdict
from tabveil.evaluation.split import WANTED_CONTROLS


def decide(privacy: Privacy) -> tuple[Verdict, tuple[str, ...]]:
    """Give the first verdict that applies, with its reasons. An attack that did not run never counts as passed."""

    def flagged(outcome: Verdict) -> list[str]:
        return [
            f"{attack.title}: {attack.statistic} is {attack.estimate.value:.3f}, "
            f"where {attack.neutral:g} means no leakage."
            for attack in privacy.attacks
            if attack.outcome == outcome and attack.estimate
        ]

    if failures := [*privacy.breaches, *flagged("fail")]:
        return "fail", tuple(failures)
    doubts = flagged("review")
    if not privacy.controls:
        doubts.append("Insufficient evidence: the attacks need real rows that the generator never saw (--holdout).")
    elif privacy.controls < WANTED_CONTROLS:
        doubts.append(
            f"Insufficient evidence: there are {privacy.controls} controls, and an audit needs {WANTED_CONTROLS}."
        )
    else:
        doubts += [
            f"Insufficient evidence: “{attack.title}” did not run. {attack.reason}"
            for attack in privacy.attacks
            if attack.outcome == "not run"
        ]
    return ("review", tuple(doubts)) if doubts else ("pass", ("No leakage detected by these attacks.",))
