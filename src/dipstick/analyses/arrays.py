"""A table as the numbers that a model takes."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
