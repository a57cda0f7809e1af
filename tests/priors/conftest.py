import numpy as np
import pytest

from gwsift.priors.nuisance import Nuisance
from gwsift.strain.segment import coefficients


@pytest.fixture(scope="session")
def nuisance_of():
    """The nuisance that whitened rows make, at any phase with standard normal weights."""

    def make(rows):
        _, values, axes = np.linalg.svd(coefficients(rows), full_matrices=False)
        return Nuisance(axes * np.sqrt(values**2 / (1 + values**2))[:, None])

    return make
