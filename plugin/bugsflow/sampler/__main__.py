"""`python -m bugsflow.sampler` compiles the sampler's own loops, so that no fit waits for them."""

from bugsflow.graph.build import build_graph
from bugsflow.inputs.model_data import as_data
from bugsflow.language.parser import parse_model
from bugsflow.sampler.run import sample
from bugsflow.sampler.samples import Settings
from bugsflow.sampler.steps.step import Step
from bugsflow.sampler.sweep import prepare

# It has a repaired start, nodes drawn afterwards, a latent node for each observation, and a line.
_MODEL = """model {
  for (i in 1:N) {
    z[i] ~ dbern(0.01)
    e[i] ~ dnorm(mu, tau)
    y[i] ~ dbern(z[i] * ilogit(e[i]))
    w[i] ~ dnorm(a + b * i, 1)
  }
  a ~ dnorm(0, 1)
  b ~ dnorm(0, 1)
  mu ~ dnorm(0, 1)
  tau ~ dgamma(2, 2)
  new ~ dnorm(mu, tau)
  count ~ dpois(tau)
  y[N + 1] ~ dbin(0.5, count)
}"""


def warm_up() -> None:
    data = as_data({"N": 20, "y": [0, 1] * 10 + [30], "w": [0] * 20})
    sample(build_graph(parse_model(_MODEL, "the warm-up"), data), Settings(draws=20, cores=1))
    kinds = Step.__subclasses__()
    while kinds:
        kinds += (kind := kinds.pop()).__subclasses__()
        if hasattr(kind, "kernel"):
            prepare(kind.kernel)


if __name__ == "__main__":
    warm_up()
