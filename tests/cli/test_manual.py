"""The commands, the Python functions and the manual use the same names."""

import inspect
import re
import shlex

import pytest
from tables import ROOT
from typer.main import get_command

import tabveil
from tabveil.cli import app

COMMANDS = get_command(app).commands
MANUAL = "\n".join(page.read_text() for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))))
# The differences that docs/commands.md lists.
KEYWORDS = {"set": "settings", "threshold": "thresholds", "weight": "weights", "quiet": "progress"}
WITHOUT_KEYWORD = {"sheet", "table", "query", "read", "example", "quiet"}


def options(name):
    return [word for parameter in COMMANDS[name].params for word in parameter.opts if word.startswith("--")]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_option_is_a_keyword_and_is_in_the_manual(name):
    keywords = inspect.signature(getattr(tabveil, {"schema": "infer_schema"}.get(name, name))).parameters
    for option in options(name):
        key = option.removeprefix("--").replace("-", "_")
        assert KEYWORDS.get(key, key) in keywords or key in WITHOUT_KEYWORD
        assert re.search(f"{option}(?![\\w-])", MANUAL), f"No page names {option}."


@pytest.mark.parametrize("line", re.findall(r"^tabveil (.*)", MANUAL.replace("\\\n", " "), re.MULTILINE))
def test_each_command_in_the_manual_is_one_that_the_parser_takes(line):
    name, *words = shlex.split(line, comments=True)
    assert COMMANDS[name].make_context(name, words).params
