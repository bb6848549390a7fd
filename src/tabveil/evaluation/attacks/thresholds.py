"""When an attack's result calls for review, and when it fails a release."""

from dataclasses import dataclass

from tabveil.evaluation.results import Attack

POOL_LEVEL = 0.03
"""The chance of a false alarm, shared by all attacks on the pool."""
FISHER_LEVEL = 0.005


@dataclass(frozen=True)
class Thresholds:
    review: float
    """For the estimate."""
    fail: float
    """For its lower bound."""

    def judge(self, attack: Attack, p: float, level: float) -> Attack:
        """Flag an attack only if its result is both significant and large."""
        assert attack.estimate is not None
        outcome = "pass"
        if p <= level and attack.estimate.low >= self.fail:
            outcome = "fail"
        elif p <= level and attack.estimate.value >= self.review:
            outcome = "review"
        return attack.model_copy(update={"p": p, "outcome": outcome})


AUC = Thresholds(review=0.52, fail=0.55)
TRUE_POSITIVES = Thresholds(review=0.02, fail=0.05)
EXTRACTION = Thresholds(review=0, fail=0.01)
