"""The command `perturb`, and the options of privacy that `run` and `fit` take."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tabveil
from tabveil.cli import options
from tabveil.cli.terminal import progress_bar, say, warn

MECHANISMS = "laplace, exponential, piecewise, updp or dp-quantiles"
_STRENGTH = "The strength of that noise: smaller is noisier. It is not a guarantee."

formal = partial(Option, rich_help_panel="Differential privacy")
Epsilon = Annotated[float | None, formal(metavar="E", help="Give a formal guarantee. Smaller is more private.")]
Delta = Annotated[float | None, formal(metavar="D", help="The guarantee's delta.", show_default="1e-6")]
RowsPerUnit = Annotated[int | None, formal(metavar="N", help="The most rows used of each --unit.", show_default="1")]
Ledger = Annotated[Path | None, formal(metavar="FILE", help="The file that adds up this data set's releases.")]
TotalEpsilon = Annotated[float | None, formal(metavar="E", help="Start the ledger, with this total.")]
TotalDelta = Annotated[float | None, formal(metavar="D", help="A new ledger's total delta.", show_default="1e-5")]

_noise = partial(Option, rich_help_panel="Noise without a guarantee")
Perturb = Annotated[str | None, _noise(metavar="NAME", help=f"Add noise to the finished rows: {MECHANISMS}.")]
NoiseEpsilon = Annotated[float | None, _noise(metavar="E", help=_STRENGTH, show_default="1")]


def perturb(
    synthetic: Annotated[Path, Argument(metavar="SYNTHETIC", help="A synthetic table.", show_default=False)],
    out: Annotated[Path, Option(metavar="FILE", help="The table to write. Its name sets its format.")],
    mechanism: Annotated[str, Option(metavar="NAME", help=f"The noise: {MECHANISMS}.")],
    noise_epsilon: Annotated[float, Option(metavar="E", help=_STRENGTH)] = 1.0,
    reference: Annotated[Path | None, Option(metavar="REAL", help="The real table, for the last two.")] = None,
    report: Annotated[Path | None, Option(metavar="DIR", help="Compare with the reference, before and after.")] = None,
    schema: options.Schema = None,
    read: options.Read = None,
    jobs: options.Jobs = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Add noise to a finished synthetic table. This gives no formal guarantee."""
    with progress_bar(quiet) as progress:
        made = tabveil.perturb(
            options.file(synthetic, read),
            mechanism,
            noise_epsilon=noise_epsilon,
            reference=None if reference is None else options.file(reference, read),
            schema=schema,
            out=out,
            report=report,
            overwrite=overwrite,
            jobs=jobs,
            progress=progress,
        )
    warn(made.warnings)
    if not quiet:
        say(f"Wrote {out}. The noise gives no formal guarantee, as {out.name}.README.md beside it explains.")
        if report:
            say(f"Keep private: {report / 'report.html'}")
