"""The bridge to IDTxl, against a stand-in with its interface. benchmarks.paper_parity runs the real one."""

import numpy as np
import pytest

from spillover.errors import SpilloverError
from spillover.estimation.idtxl import transfers
from spillover.settings import EstimationSettings

DATA = """
class Data:
    def __init__(self, values, dim_order, seed):
        assert dim_order == "ps"
        self.values = values
"""
ANALYSIS = """
import os
assert os.environ["MPI4PY_RC_INITIALIZE"] == "0", "MPI would open a port"

class MultivariateTE:
    def analyse_single_target(self, settings, data, target):
        print("IDTxl talks a lot")
        highest = data.values[:, 0].argmax()
        self.selected = [] if target == highest else [(highest, settings["max_lag_sources"])]
        return self

    def get_single_target(self, target, fdr):
        assert not fdr
        return {"selected_vars_sources": self.selected}
"""
VALUES = np.array([[0.1] * 96, [0.9] * 96, [0.2] * 96], np.float32)


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    (tmp_path / "idtxl").mkdir()
    (tmp_path / "idtxl/__init__.py").touch()
    return tmp_path / "idtxl"


def test_slice_and_lags_reach_idtxl_and_its_selection_comes_back(package):
    (package / "data.py").write_text(DATA)
    (package / "multivariate_te.py").write_text(ANALYSIS)
    assert transfers(EstimationSettings(max_lag_minutes=20), VALUES).tolist() == [[1, 0, 4, 0], [1, 2, 4, 0]]


def test_python_without_idtxl_is_told_what_to_do(package):
    with pytest.raises(SpilloverError, match=r"No module named 'idtxl.data'.*SPILLOVER_ESTIMATION__IDTXL_PYTHON"):
        transfers(EstimationSettings(), VALUES)


def test_missing_python_is_named(tmp_path):
    with pytest.raises(SpilloverError, match="nowhere"):
        transfers(EstimationSettings(idtxl_python=tmp_path / "nowhere"), VALUES)
