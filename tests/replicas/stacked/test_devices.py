import pytest
import torch

from dipstick.replicas.stacked import devices


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_missing_gpu_is_reported_with_torchs_cause_and_the_remedy():
    with pytest.raises(RuntimeError, match=r"no GPU \(.*(CUDA|NVIDIA).*\).*or set device: cpu"):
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

    with devices.without_subnormals():
        assert tiny() == 0
    assert tiny() == 2.0**-140
