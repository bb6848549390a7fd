"""The count explorer: a page of linked bar charts that is meant to be published."""

from tabveil.cohorts.overview import Counts
from tabveil.pages.rendering import render


def overview_page(counts: Counts) -> str:
    cells = counts.cells
    charts = [
        {"name": name, "bars": list(cells.groupby(name, observed=True)["count"].sum().items())} for name in counts.kept
    ]
    data = {"bins": [cells[name].cat.codes.tolist() for name in counts.kept], "counts": cells["count"].tolist()}
    return render("overview.html", counts=counts, charts=charts, data=data, total=int(cells["count"].sum()))
