"""The report for the custodian, and the note for those who receive the table."""

from dataclasses import dataclass

from tabveil.evaluation import Evaluation
from tabveil.evaluation.attacks.catalogue import FISHER_LEVELS, pool_level
from tabveil.evaluation.plan import THRESHOLDS
from tabveil.evaluation.record import Record
from tabveil.pages import charts
from tabveil.pages.rendering import render


@dataclass(frozen=True)
class Headline:
    topic: str
    title: str
    value: str
    note: str


def headlines(evaluation: Evaluation) -> list[Headline]:
    """Give one score each for fidelity, utility and privacy."""

    def headline(topic: str, title: str, value: float | None, note: str, reason: str | None) -> Headline:
        if value is None:
            return Headline(topic, title, "not measured", reason or "")
        return Headline(topic, title, f"{value:.3f}", note)

    detection, utility = evaluation.measure("detection"), evaluation.measure("tstr")
    attacks = [attack for attack in evaluation.privacy.attacks if attack.name in ("distance", "density", "shadow")]
    strongest = max((each.estimate for each in attacks if each.estimate), key=lambda each: each.value, default=None)
    flagged = sum(attack.is_flagged for attack in evaluation.privacy.attacks)
    bound = f"0.5 is guessing; upper bound {strongest.high:.3f}" if strongest else ""
    bound += f"; attacks flagged: {flagged}" if flagged else ""
    alike = "0.5 is best: real and synthetic look alike"
    trained = f"{utility.baseline or 0:.3f} when trained on real rows"
    return [
        headline("Fidelity", detection.title, detection.value, alike, detection.reason),
        headline("Utility", utility.title, utility.value, trained, utility.reason),
        headline("Privacy", "Membership attack AUC", strongest.value if strongest else None, bound, attacks[0].reason),
    ]


def report_page(evaluation: Evaluation, record: Record, framed: bool = False) -> str:
    """Give the page, or for a notebook a frame that keeps the page's styles to itself."""
    page = render(
        "report.html",
        evaluation=evaluation,
        record=record,
        headlines=headlines(evaluation),
        charts=charts,
        levels={"pool": pool_level(evaluation.plan.thorough), **FISHER_LEVELS},
        default_thresholds=THRESHOLDS,
    )
    return render("frame.html", page=page) if framed else page


def share_note(record: Record, file: str, rows: int, columns: int) -> str:
    """Say what the table is. It takes no evaluation, because no comparison with real rows may be shared."""
    return render("share.md", record=record, file=file, rows=rows, columns=columns)
