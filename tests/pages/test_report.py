from tables import beside_ordinary

import tabveil


def test_the_report_opens_offline_and_leads_with_the_verdict(release, open_page):
    made, folder = release
    text = open_page(folder / "private" / "report.html").inner_text("body").lower()
    assert made.verdict in text[:400]
    assert "no formal guarantee" in text


def test_names_and_cells_stay_text(open_page, tmp_path):
    markup = "<img src=x onerror=alert(1)></script>"
    tabveil.run(beside_ordinary(300, **{markup: [markup, "b"] * 150}), tmp_path / "out", target=markup)
    page = open_page(tmp_path / "out" / "private" / "report.html")
    assert markup in page.text_content("body")
    assert page.locator("img").count() == 0
