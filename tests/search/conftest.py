import pytest
from tables import patients

pytest.importorskip("optuna")


@pytest.fixture(scope="module")
def nearby():
    """Options that run trials on a scheduler and a worker within this process, which spares starting Python again."""
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **loopback) as cluster:
        yield {"cluster": cluster.scheduler_address, "jobs": 1}


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    path = tmp_path_factory.mktemp("search") / "real.csv"
    patients(400)[["sex", "age", "bmi", "diabetes"]].to_csv(path, index=False)
    return path
