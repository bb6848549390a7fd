import pandas as pd

import tabveil


def test_the_flow_chart_shows_who_was_dropped_and_names_stay_text(open_page, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    pd.DataFrame({"id": range(30), markup: ["in"] * 23 + ["out"] * 7}).to_csv(tmp_path / "people.csv", index=False)
    tables = {markup: {"file": str(tmp_path / "people.csv")}}
    tabveil.cohort({"level": 3, "person": "id", "tables": tables, "filter": {markup: "in"}}, tmp_path / "out")
    page = open_page(tmp_path / "out" / "tables" / "people" / "flow.html")
    assert "Still personal data" in page.inner_text("body")
    assert page.locator("#cohort .step b").all_inner_texts() == ["30 people, 30 rows", "23 people, 23 rows"]
    assert page.locator("#cohort .aside").inner_text().splitlines() == ["−7 people", "−7 rows", f"filter.{markup}"]
    assert page.locator("img").count() == 0
