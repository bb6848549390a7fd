"""A cohort's flow charts, and the note that says what its folder holds."""

import shlex

from tabveil.cohorts import Built
from tabveil.cohorts.outputs import Output
from tabveil.pages.rendering import render


def flow_page(built: Built, output: Output) -> str:
    """Draw the way from the raw tables to one output."""
    *inputs, cohort = built.lanes
    findings = dict.fromkeys(finding for lane in (*built.lanes, output.lane) for finding in lane.findings)
    steps = [*cohort.steps, *output.lane.steps[1:]]
    return render("flow.html", recipe=built.recipe, output=output, steps=steps, inputs=inputs, findings=list(findings))


def cohort_note(built: Built) -> str:
    return render("flow/note.md", built=built, commands={output.name: _command(output) for output in built.outputs})


def _command(output: Output) -> str:
    folder = f"tables/{output.name}"
    options = [f"--{name}={value}" for name, value in (("target", output.target), ("unit", output.unit)) if value]
    return shlex.join(
        [
            "tabveil",
            "run",
            f"{folder}/table.csv",
            f"--schema={folder}/schema.toml",
            *options,
            f"--out=../release-{output.name}",
        ]
    )
