from dataclasses import replace

import pytest

from dipstick.papers.audit import SUBJECTS
from dipstick.papers.audit.bounds import render, tabulate
from dipstick.papers.audit.trials import run_trials

PRIVATE = "tailored", "tailored_people", "choice", "moments", "marginals"


@pytest.mark.parametrize("name", SUBJECTS)
def test_a_small_audit_passes_the_private_methods_and_refutes_the_rest(name):
    subject = SUBJECTS[name]
    if name == "copula_shirley":
        pytest.importorskip("pyvinecopulib")
    small = replace(subject, trials=max(40, subject.trials // 2))
    table = tabulate({name: run_trials(small, seed=0)})
    assert table.refuted.item() == (name not in PRIVATE)
    assert table.private.item() != table.refuted.item()
    assert (">refuted" if table.refuted.item() else ">passes") in render(table)
