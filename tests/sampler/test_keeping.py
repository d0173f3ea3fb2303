"""What is kept of each draw."""

import numpy as np
import pytest
from scipy import stats
from tests.sampler.exact import graph_of

from bugsflow.sampler.run import sample
from bugsflow.sampler.samples import Settings


@pytest.mark.parametrize(("offset", "kind"), [(0, np.float32), (1e9, np.float64)])
def test_log_likelihoods_are_in_single_precision_only_if_small(offset, kind):
    text = """model {
      m ~ dnorm(0, 1)
      for (i in 1:11) { y[i] ~ dt(m, 1, 3) }
      zero ~ dpois(offset + m^2)
    }"""
    y = np.linspace(-2, 3, 11)
    found = sample(graph_of(text, y=y, zero=0, offset=offset), Settings(draws=50))
    m = found.monitors["m"].draws
    exact = np.concatenate([stats.t.logpdf(y - m, 3), -offset - m**2], axis=2)
    columns = np.concatenate([found.observations[name].columns for name in ("y", "zero")])
    assert found.log_likelihood.dtype == kind
    np.testing.assert_allclose(found.log_likelihood[:, :, columns], exact, rtol=0, atol=1e-5)
    np.testing.assert_allclose(found.deviance, -2 * exact.sum(axis=2), rtol=1e-13)
