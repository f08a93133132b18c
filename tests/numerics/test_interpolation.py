import numpy as np
import pytest

from priormerge.numerics.interpolation import interpolated


@pytest.mark.parametrize(
    ("function", "most_calls"),
    [
        (np.sin, 400),
        (lambda x: np.abs(x - 1.234), 1500),
        (lambda x: np.where(x > 3, x, np.inf), 9000),
    ],
    ids=["smooth", "kink", "infinite"],
)
def test_it_gives_the_function_from_few_of_its_values(function, most_calls):
    rng, asked = np.random.default_rng(0), []
    rows, x = rng.integers(3, size=10_000), rng.uniform(0, 7, 10_000)
    x[:100] = 20.0

    def counted(rows, x):
        asked.extend(x)
        return np.column_stack([function(x) + rows, rows * x])

    found = interpolated(counted, rows, x, 1e-11, 1e-11)
    np.testing.assert_allclose(found, np.column_stack([function(x) + rows, rows * x]), atol=1e-9)
    assert len(asked) < most_calls
