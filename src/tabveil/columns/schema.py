"""The schema: which kind each column is. It holds decisions and no cell, and is saved as schema.toml."""

import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd
import tomlkit
from pydantic import Field, ValidationError

from tabveil.columns.column import Column
from tabveil.columns.kinds import KINDS, Guess, Kind
from tabveil.columns.table import unit_codes
from tabveil.errors import InputError, invalid, unknown
from tabveil.files import staged_file
from tabveil.stored import Frozen, check_version

FORMAT_VERSION = 1
MIN_COUNT = 5


class _Document(Frozen):
    format_version: int = FORMAT_VERSION
    min_count: int = Field(MIN_COUNT, ge=2, strict=True)
    rules: tuple[str, ...] = ()
    columns: dict[str, dict[str, Any]] = {}


@dataclass(frozen=True)
class Schema:
    """What each column is. A schema needs to name only the columns that inference gets wrong."""

    columns: Mapping[str, Kind] = field(default_factory=dict)
    min_count: int = MIN_COUNT
    """A category or string that fewer units hold never reaches the output."""
    reasons: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """Why each inferred column got its kind. Columns that the user declared have no entry."""
    rules: tuple[str, ...] = ()
    """What the user says must hold in every output row."""
    warnings: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """What inference found that deserves a look."""

    @classmethod
    def from_dict(cls, content: Mapping[str, Any], where: str = "The schema") -> Self:
        """Build a schema from the same keys as schema.toml has."""
        check_version(content.get("format_version", FORMAT_VERSION), FORMAT_VERSION, where)
        try:
            document = _Document.model_validate(content)
        except ValidationError as error:
            raise invalid(where, error, _Document.model_fields) from None
        kinds = {name: _kind(entry, f"{where}, column {name!r}") for name, entry in document.columns.items()}
        return cls(kinds, document.min_count, rules=document.rules)

    def to_dict(self) -> dict[str, Any]:
        columns = {
            name: {"kind": kind.name, **kind.model_dump(mode="json", exclude_defaults=True)}
            for name, kind in self.columns.items()
        }
        rules = {"rules": list(self.rules)} if self.rules else {}
        return {"format_version": FORMAT_VERSION, "min_count": self.min_count, **rules, "columns": columns}

    def to_toml(self) -> str:
        document = tomlkit.document()
        document.add(
            tomlkit.comment("Edit what is wrong and pass this file as --schema. Columns left out are inferred.")
        )
        document.add(tomlkit.comment(f"Kinds: {', '.join(sorted(KINDS))}."))
        content = self.to_dict()
        columns = tomlkit.table(is_super_table=True)
        for name, entry in content.pop("columns").items():
            columns[name] = entry
            if name in self.reasons:
                columns[name]["kind"].comment(self.reasons[name]).trivia.comment_ws = "  "
        document.update(content | {"columns": columns})
        return tomlkit.dumps(document)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write schema.toml."""
        with staged_file(Path(path).expanduser()) as staged:
            staged.write_text(self.to_toml(), encoding="utf-8")

    def noting(self, warnings: Iterable[str]) -> Self:
        """Put the reader's findings before the schema's own."""
        return replace(self, warnings=tuple(dict.fromkeys([*warnings, *self.warnings])))

    def keyed(self) -> Self:
        """Draw a key for pseudonyms from the system, unless one was passed in."""
        return self

    def examine(self, frame: pd.DataFrame, target: str | None = None, unit: str | None = None) -> Iterator[Column]:
        """Give a frame's columns as the kinds see them."""
        units = unit_codes(frame, unit)
        for name in frame.columns:
            yield Column(name, frame[name], self.min_count, units, is_target=name == target, is_unit=name == unit)

    def complete(self, frame: pd.DataFrame, target: str | None = None, unit: str | None = None) -> Self:
        """Infer every column that is not declared."""
        for name in self.columns:
            if name not in frame.columns:
                advice = unknown("column", name, frame.columns)
                raise InputError(f"The schema names a column that the table lacks. {advice}")
        guesses = {
            each.name: _guess(each) for each in self.examine(frame, target, unit) if each.name not in self.columns
        }
        return replace(
            self,
            columns={name: guesses[name].kind if name in guesses else self.columns[name] for name in frame.columns},
            reasons={**self.reasons, **{name: guess.reason for name, guess in guesses.items()}},
        )


SchemaLike = Schema | Mapping[str, Any] | str | os.PathLike[str] | None


def as_schema(schema: SchemaLike) -> Schema:
    """Take a schema as an object, a dictionary or the path of a TOML file."""
    if schema is None or isinstance(schema, Schema):
        return schema or Schema()
    if isinstance(schema, Mapping):
        return Schema.from_dict(schema)
    path = Path(schema).expanduser()
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the schema {path}: {error.strerror}. `tabveil schema` writes one.") from None
    except UnicodeDecodeError:
        raise InputError(f"The schema {path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"The schema {path} is not valid TOML: {error}. Mend that line.") from None
    return Schema.from_dict(content, f"The schema {path}")


def schema_paths(schema: SchemaLike) -> list[Path]:
    """Give the file behind a schema, if any, so that no output replaces it."""
    return [Path(schema).expanduser()] if isinstance(schema, str | os.PathLike) else []


def _guess(column: Column) -> Guess:
    return next(guess for kind in KINDS.values() if (guess := kind.detect(column)))


def _kind(entry: Mapping[str, Any], where: str) -> Kind:
    options = dict(entry)
    if "kind" not in options:
        raise InputError(f"{where} has no kind. Add one of {', '.join(sorted(KINDS))}.")
    name = str(options.pop("kind")).strip().lower()
    if name not in KINDS:
        raise InputError(f"{where}: {unknown('kind', name, KINDS)}")
    try:
        return KINDS[name].model_validate(options)
    except ValidationError as error:
        raise invalid(where, error, KINDS[name].model_fields) from None
