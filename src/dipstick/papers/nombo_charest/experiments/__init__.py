"""The figures of the experiments that go beyond the paper."""
