"""What every generator in the registry must do."""

import numpy as np
import pandas as pd
import pytest
from tables import patients as make_patients

import tabveil
from tabveil.generators import NAMES

QUICK = {}
"""For each generator that needs them, the arguments of `fit` that make it tiny."""


def fit(real, generator, **more):
    return tabveil.fit(real, generator=generator, **QUICK.get(generator, {}), **more)


@pytest.fixture(scope="module", params=NAMES)
def model(request):
    return fit(make_patients(400), request.param)


def test_columns_and_types_are_kept(model):
    synthetic = model.sample(123, seed=0)
    assert len(synthetic) == 123
    assert synthetic.dtypes.to_dict() == make_patients(400).dtypes.to_dict()


def test_gaps_appear_only_where_the_real_table_has_them(model):
    assert model.sample(500, seed=0).isna().any().pipe(lambda gaps: list(gaps.index[gaps])) == ["packs"]


def test_one_seed_gives_one_sample(model):
    pd.testing.assert_frame_equal(model.sample(50, seed=1), model.sample(50, seed=1))
    assert not model.sample(50, seed=1).equals(model.sample(50, seed=2))


def test_saving_preserves_samples(model, tmp_path):
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(tabveil.load(tmp_path / "model").sample(50, seed=1), model.sample(50, seed=1))


@pytest.mark.parametrize("generator", NAMES)
@pytest.mark.parametrize("columns", [["height", "weight"], ["sex", "diabetes"], ["age"], ["patient"]], ids="+".join)
def test_tables_of_one_sort_of_column(generator, columns):
    real = make_patients(200)[columns]
    synthetic = fit(real, generator).sample(30, seed=0)
    assert synthetic.dtypes.to_dict() == real.dtypes.to_dict()
    assert synthetic.notna().all(axis=None)


@pytest.mark.parametrize("generator", NAMES)
def test_the_input_and_the_global_random_state_are_untouched(generator):
    real, state = make_patients(200), np.random.get_state()[1].copy()  # noqa: NPY002
    fit(real, generator).sample(10)
    pd.testing.assert_frame_equal(real, make_patients(200))
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002
