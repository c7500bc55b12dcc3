import pytest
import torch

from dipstick.replicas.stacked import devices


@pytest.mark.parametrize(
    ("cuda", "smi", "message"),
    [
        (None, "echo 580.65.06", "built without CUDA"),
        ("13.0", None, "shows no driver"),
        ("13.0", "echo It has failed.; exit 9", "shows no driver"),
        ("13.0", "echo 570.86.15; echo 570.86.15", "driver 580 or later, and this machine has 570"),
        ("12.8", "echo 570.86.15", "Check CUDA_VISIBLE_DEVICES"),
    ],
)
def test_a_missing_gpu_is_traced_to_its_cause(cuda, smi, message, monkeypatch, tmp_path):
    if smi:
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{smi}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(RuntimeError, match=message):
        devices.select("cuda")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_replayed_step_runs_once_a_call_on_that_calls_arguments():
    total = torch.zeros(3, device="cuda")
    step = devices.replayed(lambda values: total.add_(values), total.device)
    for number in range(1, 7):
        step(torch.full_like(total, number))
    assert total.tolist() == [21] * 3


def test_subnormals_are_flushed_only_while_a_cpu_trains():
    def tiny():
        return (torch.tensor(2.0**-100, dtype=torch.float32) * 2.0**-40).item()

    cpu = torch.device("cpu")
    with devices.without_subnormals(cpu):
        with devices.without_subnormals(cpu):
            pass
        assert tiny() == 0
    assert tiny() == 2.0**-140
    with devices.without_subnormals(torch.device("cuda")):
        assert tiny() == 2.0**-140
