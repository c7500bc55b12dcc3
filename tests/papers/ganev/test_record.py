import numpy as np
import pytest
from scipy import stats

from dipstick.papers.ganev.record import verify_fit
from dipstick.runs.record import Record, RecordedFit
from dipstick.runs.storage import save_arrays


def scores(miss, loss):
    """Of a model whose size RMSE is `miss` and whose recall TRMSE is `loss`."""
    planned = {"status": "ok", "rounds": 9, "noise": 1.0, "spent_epsilon": 4.0}
    return planned | {"sizes": [[500 + miss, 500 - miss]], "recalls": [[0.9 - loss] * 2]}


@pytest.mark.parametrize(
    ("miss", "loss", "verdict"),
    [(105, 0.21, "consistent"), (400, 0.2, "DIFFERS"), (100, 0.05, "DIFFERS")],
)
def test_a_model_that_does_not_repeat_is_tested_against_its_peers(miss, loss, verdict, tmp_path):
    record, factors = Record([]), np.array([0.9, 1, 1.1])
    for setting, scale in ("a", 1), ("b", 2), ("c", 3):
        record.real[setting] = {"sizes": [[500, 500]], "recalls": [[0.9, 0.9]]}
        for number, factor in enumerate(scale * factors):
            made = {"name": f"{setting}/{number}", "setting": setting, "model": "m", "epsilon": 5}
            made["options"] = {"teachers": scale}
            record.fits[made["name"]] = RecordedFit(made, scores(100 * factor, 0.2 * factor), {})
    save_arrays(path := tmp_path / "again.npz", **scores(miss, loss))
    row = verify_fit(record.fits["a/0"], path, record)
    gap = np.abs(np.log([miss / 100, loss / 0.2]) - np.log(factors).mean()).max()
    expected = 4 * stats.t.sf(gap / np.log(factors).std(ddof=1) / np.sqrt(4 / 3), 6)
    assert (row["verdict"], row["p_value"]) == (verdict, pytest.approx(min(1, expected)))

    record.fits = {"a/0": record.fits["a/0"]}
    assert verify_fit(record.fits["a/0"], path, record)["verdict"] == "too few to tell"
