import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabveil.columns import Encoding, Schema

COLUMNS = {
    "int8": pd.Series([-128, 0, 127], dtype="int8"),
    "nullable integers": pd.Series([1, None, 3], dtype="Int32"),
    "unsigned": pd.Series([2**63 + 1, 2**63 + 5, 2**63 + 9], dtype="uint64"),
    "float32": pd.Series([0.1, 2.5, np.nan], dtype="float32"),
    "infinities": pd.Series([1.5, np.inf, -np.inf, np.nan, 2.5]),
    "decimals": pd.Series([Decimal("1.50"), Decimal("2.25"), None]),
    "numbers among markers": pd.Series(["1.5", "2.5", "3.5", "<0.3", None], dtype="str"),
    "nullable booleans": pd.Series([True, None, False], dtype="boolean"),
    "object booleans": pd.Series([True, None, False], dtype=object),
    "ordered categories": pd.Series(pd.Categorical(["low", "high", None], ["low", "high"], ordered=True)),
    "dates": pd.Series([dt.date(1950, 1, 2), dt.date(2020, 3, 4), None]),
    "text dates": pd.Series(["31.01.2020", "01.02.2020", None], dtype="str"),
    "zoned times": pd.Series(pd.to_datetime(["2021-03-28 01:30", "2021-03-28 03:30"]).tz_localize("Europe/Oslo")),
    "no numbers": pd.Series([np.nan, np.nan]),
    "no times": pd.Series([pd.NaT, pd.NaT], dtype="datetime64[us]"),
}


def there_and_back(series):
    frame = pd.DataFrame({"c": pd.concat([series] * 10, ignore_index=True)})
    schema = Schema().complete(frame)
    columns = list(schema.examine(frame))
    stored = Encoding.learn(schema, columns).model_dump_json()
    encoding = Encoding.model_validate_json(stored)
    pd.testing.assert_frame_equal(encoding.decode(encoding.encode(columns), np.random.default_rng(0)), frame)


@pytest.mark.parametrize("series", COLUMNS.values(), ids=COLUMNS)
def test_a_column_comes_back_with_its_type(series):
    there_and_back(series)


@given(st.lists(st.floats(allow_infinity=True, allow_subnormal=False), min_size=1, max_size=12))
def test_any_floats_come_back(numbers):
    there_and_back(pd.Series(numbers, dtype=float))


@given(st.lists(st.text("abc -<", min_size=1) | st.none(), min_size=1, max_size=12))
def test_any_words_come_back(words):
    there_and_back(pd.Series(words, dtype="str"))
