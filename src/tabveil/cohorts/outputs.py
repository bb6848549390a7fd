"""The analysis tables that a joined cohort gives, each with its schema."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from tabveil.cohorts.diagnoses import LABEL, OTHER, UNMAPPED, Labels, earliest, label_diagnoses
from tabveil.cohorts.flow import PERSON, Lane
from tabveil.cohorts.inputs import Input
from tabveil.cohorts.joins import check_names, link_assays
from tabveil.cohorts.recipe import Recipe
from tabveil.cohorts.roles import Assays, Diagnoses, Samples
from tabveil.cohorts.steps import drop_sparse, require
from tabveil.cohorts.visits import yes_or_no
from tabveil.columns import Schema
from tabveil.columns.kinds import KINDS
from tabveil.documents import refusal

MAX_OUTPUTS = 1_000


@dataclass(frozen=True, eq=False)
class Output:
    name: str
    """Safe as the name of a folder, and in a command."""
    frame: pd.DataFrame
    schema: Schema
    lane: Lane
    target: str | None = None
    unit: str | None = None
    cases: int | None = None


def make_outputs(
    cohort: pd.DataFrame, categories: Sequence[str], recipe: Recipe, inputs: dict[str, Input], lane: Lane
) -> list[Output]:
    """Give one table at level 1 or without diagnoses, and else a table for each target. Add one for each assay."""
    cohort = _without_sparse(cohort, require(cohort, recipe.settings.columns.keep, "columns.keep"), recipe, lane)
    if cohort.shape[1] == 1:
        raise refusal("columns", "No column is left to analyse. Drop fewer, or join another table.")
    schema = _schema(cohort, categories, lane)
    if recipe.level.keeps_records:
        unit = recipe.settings.person
        check_names(cohort.columns, [unit], "person")
        schema = replace(schema, columns={unit: KINDS["identifier"](), **schema.columns})
        return [Output("records", cohort.rename(columns={PERSON: unit}), schema, lane.branch("records"), unit=unit)]

    whole = Output("people", cohort, schema, lane.branch("people"))
    binary: list[Output] = []
    for name, role in recipe.tables_of(Diagnoses).items():
        labels = label_diagnoses(inputs[name], role, recipe, cohort)
        target = recipe.settings.outputs.target
        if target in cohort.columns:
            raise refusal("outputs.target", f"There is already a column {target!r}. Drop it, or name another target.")
        binary = list(_binary(whole, labels, recipe, lane))
        whole = _with_target(whole, "multiclass", earliest(labels.records, cohort[PERSON]), "category", recipe, lane)
        whole.lane.record(cohort, "Added each person's earliest diagnosis as the target", "outputs.target")
    assays = [_with_assays(whole, name, role, recipe, inputs) for name, role in recipe.tables_of(Assays).items()]
    return list(_finished([whole, *assays, *binary]))


def _without_sparse(frame: pd.DataFrame, exempt: Sequence[str], recipe: Recipe, lane: Lane) -> pd.DataFrame:
    share = recipe.settings.columns.max_missing
    return drop_sparse(frame, recipe.level.max_missing if share is None else share, exempt, lane)


def _schema(frame: pd.DataFrame, categories: Sequence[str], lane: Lane) -> Schema:
    declared = Schema({name: KINDS["category"]() for name in categories if name in frame.columns})
    schema = declared.complete(frame.drop(columns=PERSON))
    for name, kind in schema.columns.items():
        if kind.name == "identifier":
            problem = f"Cells of {name!r} look like identifiers or free text; drop the column if they are"
            lane.count(frame[name].notna().sum(), "columns.drop", problem)
    return schema


def _with_target(base: Output, name: str, cells: pd.Series, kind: str, recipe: Recipe, lane: Lane) -> Output:
    target = recipe.settings.outputs.target
    schema = replace(base.schema, columns={**base.schema.columns, target: KINDS[kind]()})
    return Output(name, pd.concat([base.frame, cells.rename(target)], axis=1), schema, lane.branch(name), target)


def _binary(base: Output, labels: Labels, recipe: Recipe, lane: Lane) -> Iterator[Output]:
    """Give everyone a yes or no for ever having had each diagnosis that enough of them have."""
    entry, least = "outputs.min_cases", recipe.min_cases
    pairs = labels.records[~labels.records[LABEL].isin([OTHER, UNMAPPED])].drop_duplicates()
    cases = pairs[LABEL].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    lane.count((cases < least).sum(), entry, f"Diagnoses with fewer than {least} cases got no table of their own")
    if (cases >= least).sum() > MAX_OUTPUTS:
        raise refusal(
            entry, f"Over {MAX_OUTPUTS:,} diagnoses would get a table, which is the limit. Ask for more cases."
        )
    for label, count in cases[cases >= least].items():
        flags = yes_or_no(base.frame[PERSON].isin(pairs[PERSON][pairs[LABEL] == label]))
        output = _with_target(base, f"{labels.prefix}{label}", flags, "boolean", recipe, lane)
        output.lane.record(base.frame, f"Added the target, which is yes for {count:,} people", entry)
        yield replace(output, cases=int(count))


def _with_assays(base: Output, name: str, role: Assays, recipe: Recipe, inputs: dict[str, Input]) -> Output:
    table, own = inputs[name], Lane("output", name, list(base.lane.steps))
    results = link_assays(table, inputs[role.through], recipe.tables_of(Samples)[role.through], base.frame)
    results = results.rename(columns=role.rename)
    check_names(base.frame.columns, results.columns, table.entry)
    frame = own.record(base.frame.merge(results, on=PERSON), f"Kept those with {name}, and joined it", table.entry)
    frame = _without_sparse(frame, list(base.frame.columns), recipe, own)
    added = _schema(frame[frame.columns.intersection(results.columns)], (), own)
    schema = Schema({**base.schema.columns, **added.columns}, reasons={**base.schema.reasons, **added.reasons})
    return Output(name, frame, schema, own, base.target)


def _finished(outputs: Sequence[Output]) -> Iterator[Output]:
    """Remove the people's numbers, and give each table a name that no other has."""
    taken: set[str] = set()
    for output in outputs:
        name = stem = re.sub(r"\W+", "-", output.name.lower())[:50].strip("-") or "table"
        while name in taken:
            name = f"{stem}-{len(taken)}" if name == stem else f"{name}-2"
        taken.add(name)
        output.lane.name = name
        yield replace(output, name=name, frame=output.frame.drop(columns=PERSON))
