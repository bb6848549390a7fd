import re

from tables import ROOT, patients


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    patients(300).to_csv("patients.csv", index=False)
    names = {}
    exec(re.search("```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1], names)
    assert len(names["synthetic"]) == 10_000


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
