import numpy as np
import pandas as pd
import pytest

from tabveil.columns import Encoding, as_schema


@pytest.fixture(scope="session")
def pass_through():
    """Do all that a release does but fit a generator, so each output row stands for the real row in its place."""

    def pass_through(frame, schema=None, unit=None, disturb=None):
        frame = pd.DataFrame(frame)
        complete = as_schema(schema).complete(frame, unit=unit).keyed()
        columns = list(complete.examine(frame, unit=unit))
        encoding = Encoding.model_validate_json(Encoding.learn(complete, columns).model_dump_json())
        table, _ = encoding.withhold(encoding.encode(columns), columns, np.random.default_rng(0))
        for array in table.arrays if disturb else ():
            if array.dtype == float:
                array[:] = disturb(array)
        return encoding.decode(table, np.random.default_rng(0))

    return pass_through
