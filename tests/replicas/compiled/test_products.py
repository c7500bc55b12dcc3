import numpy as np
import pytest

from dipstick.replicas.compiled import products


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (9, 63), (64, 64), (500, 130)])
def test_products_and_transposes_equal_numpys(shape):
    rng = np.random.default_rng(0)
    left = rng.normal(size=shape).clip(min=0).astype(np.float32)
    right = rng.normal(size=(shape[1], 128)).astype(np.float32)
    np.testing.assert_allclose(products.sparse_product(left, right), left @ right, atol=1e-4)
    np.testing.assert_allclose(products.product(left, right), left @ right, atol=1e-4)
    for other in right.T.copy(), right.T[:5].copy():
        total = np.ones((len(left), len(other)), np.float32)
        products.add_turned_product(left, other, total)
        np.testing.assert_allclose(total, 1 + left @ other.T, atol=1e-4)
    np.testing.assert_array_equal(products.turned(left), left.T)


def test_a_sparse_product_keeps_nan_and_refuses_a_part_of_a_panel():
    left = np.array([[np.nan, 0], [0, 1]], np.float32)
    result = products.sparse_product(left, np.ones((2, 64), np.float32))
    np.testing.assert_array_equal(result[:, 0], [np.nan, 1])
    with pytest.raises(ValueError, match="whole panels"):
        products.sparse_product(left, np.ones((2, 65), np.float32))
