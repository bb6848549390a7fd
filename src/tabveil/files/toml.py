"""The TOML files that users write."""

import tomllib
from pathlib import Path
from typing import Any

from tabveil.errors import InputError


def read_toml(path: Path, what: str, most_megabytes: int = 1) -> dict[str, Any]:
    """Read a file. `what` names its purpose in messages."""
    try:
        if path.stat().st_size > most_megabytes << 20:
            raise InputError(
                f"{path} is over {most_megabytes} MB, the limit for a {what}. Check that it is the TOML file."
            )
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the {what} {path}: {error.strerror}. Check its name and folder.") from None
    except UnicodeDecodeError:
        raise InputError(f"The {what} {path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"The {what} {path} is not valid TOML: {error}. Mend that line.") from None
