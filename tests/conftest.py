import os
import shutil

import pytest
from hypothesis import HealthCheck, settings
from tables import patients as make_patients

import tabveil

settings.register_profile(
    "quick", max_examples=30, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture
def patients():
    return make_patients()


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """One run on enough rows for a full audit, and its folder."""
    folder = tmp_path_factory.mktemp("run")
    make_patients(3000).to_csv(folder / "patients.csv", index=False)
    return tabveil.run(folder / "patients.csv", folder / "out", target="diabetes"), folder / "out"


@pytest.fixture(scope="session")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture
def open_page(browser):
    """Open a file in Chromium. The test fails if the page raises an error or asks for anything else."""
    context, problems = browser.new_context(offline=True), []

    def open_page(path):
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert not problems
