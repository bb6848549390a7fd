"""Views of a guarantee and of added noise."""

from tabveil.pages.rendering import render
from tabveil.privacy.safeguards import Safeguards


def perturbation_note(safeguards: Safeguards, file: str | None) -> str:
    return render("perturbed.md", safeguards=safeguards, file=file)
