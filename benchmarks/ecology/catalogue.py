"""The list of models. Each is `models/NAME.bug`, with data from the simulator of that name.

A model in another dialect has a twin for JAGS with the same posterior, `models/NAME.jags.bug`.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.case import Case, write_dump
from benchmarks.ecology import abundance, epidemiology, marked, regression
from benchmarks.ecology.study import Study

FOLDER = Path(__file__).parent / "models"


@dataclass(frozen=True)
class Model:
    simulate: Callable[..., Study]
    monitors: str
    discrete: bool = False  # has discrete latent states
    held_out: bool = False  # kept out of tuning, to stand for the models that users bring

    @property
    def name(self) -> str:
        return self.simulate.__name__

    def case(self, folder: Path, **sizes: int) -> Case:
        """Write the data, and the peers' initial values, into `folder`."""
        study = self.simulate(np.random.default_rng(zlib.crc32(self.name.encode())), **sizes)
        data = write_dump(folder / f"{self.name}-data.R", study.data)
        inits = (write_dump(folder / f"{self.name}-inits.R", study.inits),) if study.inits else ()
        path = FOLDER / f"{self.name}.bug"
        return Case(self.name, path, data, tuple(self.monitors.split()), inits)


def for_jags(case: Case) -> Case:
    twin = case.model.with_suffix(".jags.bug")
    return replace(case, model=twin) if twin.exists() else case


_MODELS = (
    Model(abundance.occupancy, "alpha0 alpha1 mean.psi beta N.occ", discrete=True),
    Model(abundance.dynamic_occupancy, "psi1 phi gamma p n.occ", discrete=True),
    Model(
        abundance.community_occupancy,
        "mu.lpsi mu.beta mu.lp sd.lpsi sd.beta sd.lp mean.richness",
        discrete=True,
        held_out=True,
    ),
    Model(abundance.n_mixture, "alpha0 alpha1 beta0 beta1 Ntotal", discrete=True),
    Model(abundance.dail_madsen, "lambda omega gamma p", discrete=True),
    Model(abundance.distance_sampling, "sigma psi N", discrete=True, held_out=True),
    Model(abundance.gaussian_state_space, "a b sigma.proc sigma.obs N.last"),
    Model(abundance.poisson_state_space, "mean.r sigma.proc logN.last", held_out=True),
    Model(abundance.integrated_population, "sjuv sad fec sigma.y mean.lambda", discrete=True),
    Model(abundance.royle_nichols, "r beta0 beta1 total", discrete=True),
    Model(marked.cjs, "mean.phi mean.p sigma", discrete=True),
    Model(marked.multistate, "phi psi p", discrete=True, held_out=True),
    Model(marked.jolly_seber, "phi p N Nsuper", discrete=True),
    Model(marked.closed_population, "omega mean.p gamma N", discrete=True),
    Model(marked.m_array, "mu beta p"),
    Model(marked.spatial_capture, "p0 sigma psi N", discrete=True),
    Model(marked.hidden_markov, "mean.step shape Gamma", discrete=True),
    Model(marked.switching_walk, "gamma stay tau", discrete=True),
    Model(marked.tag_loss, "b0 b tau"),
    Model(regression.normal_mixture, "mu w sigma", discrete=True),
    Model(regression.zero_inflated, "beta psi size", discrete=True, held_out=True),
    Model(regression.zeros_trick, "b g"),
    Model(regression.ordinal, "b cuts"),
    Model(regression.gaussian_process, "beta sigma nugget range"),
    Model(regression.poisson_glmm, "mu trend sd.site sd.year"),
    Model(regression.random_slopes, "mu Sigma rho sigma"),
    Model(regression.variable_selection, "alpha beta tau size", discrete=True),
    Model(regression.latent_factor, "alpha loading tau tau.f"),
    Model(epidemiology.weibull_survival, "shape beta0 beta.age HR median.control"),
    Model(epidemiology.meta_analysis, "mu beta tau theta.new"),
    Model(epidemiology.network_meta_analysis, "d sd totresdev", held_out=True),
    Model(epidemiology.disease_mapping, "alpha0 alpha1 sigma"),
    Model(epidemiology.logistic_glmm, "beta sigma"),
    Model(epidemiology.diagnostic_tests, "prev se sp", discrete=True),
    Model(epidemiology.chain_binomial, "R0 reporting total", discrete=True),
    Model(epidemiology.under_reporting, "growth reporting last", discrete=True),
)
MODELS = {model.name: model for model in _MODELS}
