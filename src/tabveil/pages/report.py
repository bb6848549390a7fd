"""The report for the custodian, and the note for those who receive the table."""

from dataclasses import dataclass

from tabveil.evaluation import Evaluation
from tabveil.evaluation.record import Record
from tabveil.pages.rendering import render


@dataclass(frozen=True)
class Headline:
    title: str
    value: str
    note: str


def headlines(evaluation: Evaluation) -> list[Headline]:
    """Give one score each for fidelity, utility and privacy."""

    def headline(title: str, value: float | None, note: str, reason: str | None) -> Headline:
        return Headline(title, "not measured", reason or "") if value is None else Headline(title, f"{value:.3f}", note)

    detection, utility = evaluation.measure("detection"), evaluation.measure("tstr")
    attacks = [attack for attack in evaluation.privacy.attacks if attack.statistic == "AUC"]
    strongest = max((attack.estimate.value for attack in attacks if attack.estimate), default=None)
    return [
        headline(
            detection.title, detection.value, "0.5: synthetic rows cannot be told from real ones", detection.reason
        ),
        headline(
            utility.title, utility.value, f"{utility.baseline or 0:.3f} when trained on real rows", utility.reason
        ),
        headline("Membership attack AUC", strongest, "0.5: members cannot be told from controls", attacks[0].reason),
    ]


def report_page(evaluation: Evaluation, record: Record, framed: bool = False) -> str:
    """Give the page, or for a notebook a frame that keeps the page's styles to itself."""
    page = render("report.html", evaluation=evaluation, record=record, headlines=headlines(evaluation))
    return render("frame.html", page=page) if framed else page


def share_note(record: Record, file: str, rows: int, columns: int) -> str:
    """Say what the table is. It takes no evaluation, because no comparison with real rows may be shared."""
    return render("share.md", record=record, file=file, rows=rows, columns=columns)
