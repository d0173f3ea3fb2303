"""A latent factor's two mirror images are visited in proportion to their mass."""

import numpy as np
import pytest
from tests.sampler.exact import assert_moments, machine_of, on_grid, run_steps

from bugsflow.sampler.planner import Recipe
from bugsflow.sampler.steps.reflection import Reflection

Y = np.array([[0.3, 4, -3], [-0.2, -4, 3.5]])


def factors(text, **data):
    """The variables of each set of nodes whose signs change together."""
    machine = machine_of(f"model {{ {text} }}", **data)
    variables = machine.plan.target.graph.variables
    return sorted(
        {name: n for name, v in variables.items() if (n := np.isin(v.addresses, own).sum())}.items()
        for step in machine.plan.steps
        if isinstance(step, Reflection)
        for own in np.split(step.lists, step.sites[1:, 0])
    )


def test_mirror_images_that_no_slice_joins_get_their_weights():
    machine = machine_of(
        """model { l[1] <- 0.2\n for (j in 2:3) { l[j] ~ dnorm(0, 1) }
        for (i in 1:2) { u[i] ~ dnorm(0, 1)
          for (j in 1:3) { y[i, j] ~ dnorm(l[j] * u[i], 3) } } }""",
        y=Y,
    )

    def log_density(u1, u2, l2, l3):
        misfit = sum(
            (Y[i, j] - u * loading) ** 2
            for i, u in enumerate((u1, u2))
            for j, loading in enumerate((0.2, l2, l3))
        )
        return -(u1**2 + u2**2 + l2**2 + l3**2 + 3 * misfit) / 2

    means, sds = np.transpose(on_grid(log_density, *[np.linspace(-4.5, 4.5, 41)] * 4))
    # A block would jump between the images by itself.
    steps = machine.planner.plan(Recipe()).steps
    draws = run_steps(machine, steps)
    assert_moments(np.concatenate([draws["u"], draws["l"][..., 1:]], axis=2), means, sds)


@pytest.mark.parametrize(
    "product", ["inprod(l[j, ], u[i, ])", "l[j, 1] * u[i, 1] + u[i, 2] * l[j, 2]"]
)
def test_each_factor_changes_sign_by_itself_and_positive_loadings_never_do(product):
    found = factors(
        f"""l[1, 2] <- 0
        for (k in 1:2) {{ l[k, k] ~ dnorm(0, 1) T(0, )
          for (j in (k + 1):4) {{ l[j, k] ~ dnorm(0, 1) }}
          for (i in 1:5) {{ u[i, k] ~ dnorm(0, 1) }} }}
        for (i in 1:5) {{ for (j in 1:4) {{ y[i, j] ~ dpois(exp({product})) }} }}""",
        y=np.arange(20).reshape(5, 4) % 3,
    )
    assert sorted((dict(each)["l"], dict(each)["u"]) for each in found) == [(2, 5), (3, 5)]


def test_a_slope_on_a_latent_covariate_is_no_factor():
    text = "b ~ dnorm(0, 1)\n for (i in 1:5) { x[i] ~ dnorm(0, 1)\n y[i] ~ dnorm(b * x[i], 1) }"
    assert not factors(text, y=np.arange(5))
