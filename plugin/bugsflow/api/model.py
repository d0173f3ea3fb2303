"""A model that is ready to fit."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bugsflow.analysis.problem import Problem
from bugsflow.api.fit import Fit
from bugsflow.api.fitting import Fitting, Follower, Place
from bugsflow.errors import FitWarning
from bugsflow.sampler.samples import Samples, Settings

if TYPE_CHECKING:
    from bugsflow.api.checkup import Checkup


class SpreadFitting(Fitting):
    """What `Model.spread` gives."""

    def finish(self, progress: Follower = False) -> Fit:
        return Fit(self.model, self.samples(progress), int(self.settings.seed))


class Model(Problem):
    """What `bugsflow.load` and `bugsflow.template` give. `text` is the model in BUGS."""

    def fit(
        self,
        seed: int = 1,
        *,
        chains: int = 4,
        draws: int | None = None,
        tune: int | None = None,
        extend: int = 0,
        cores: int | None = None,
        progress: Follower = True,
        checkpoint: Place | None = None,
        earlier: Fit | None = None,
    ) -> Fit:
        """Sample until the chains converge, or else for `draws` draws in each chain. A run that
        has not converged then doubles its length, up to `extend` times.

        A progress bar shows on a terminal. Give `progress` a function to follow it yourself.

        A long fit saves its work in the folder `checkpoint`, and the same call resumes from there.
        An `earlier` fit is carried on if it lies on the way. Neither changes the draws.
        """
        settings = Settings(seed, chains, draws, tune, cores, extend=extend)
        fitting = Fitting(self, settings, checkpoint, self._draws_of(earlier))
        return Fit(self, fitting.samples(progress), int(seed))

    def spread(
        self,
        checkpoint: Place,
        seed: int = 1,
        *,
        chains: int = 4,
        draws: int | None = None,
        tune: int | None = None,
        extend: int = 0,
        cores: int | None = None,
        earlier: Fit | None = None,
    ) -> SpreadFitting:
        """The same fit in steps, whose chains can run in jobs that share a folder."""
        settings = Settings(seed, chains, draws, tune, cores, extend=extend)
        return SpreadFitting(self, settings, checkpoint, self._draws_of(earlier))

    def open(self, path: str | PathLike[str]) -> Fit:
        """The fit of this model that `Fit.save` wrote. If that was a curve under the first
        release's default priors, the fit's `model` has those."""
        from bugsflow.analysis.archive import AnotherModel, load
        from bugsflow.analysis.saved_priors import with_first_defaults

        with suppress(AnotherModel):
            return Fit(self, *load(Path(path), self))
        saved = with_first_defaults(self)
        fit = Fit(saved, *load(Path(path), saved))
        message = f"{path} was fitted with the prior set flat, not today's default, and keeps it."
        warnings.warn(message, FitWarning, stacklevel=2)
        return fit

    def check(self) -> "Checkup":
        """The nodes, dialect, plan, unused data and likely slips, without sampling.

        Raises `InputError` for a fault in the model, data, monitors or initial values.
        """
        from bugsflow.api.checkup import check_up
        from bugsflow.sampler.machine import Machine
        from bugsflow.sampler.monitors import choose_monitors

        choose_monitors(self._graph, self.monitors)
        rngs = np.random.default_rng(0).spawn(max(1, len(self.inits)))
        machine = Machine(self._graph, self.chosen_steps)
        machine.chains(rngs, self.inits)
        return check_up(self, self._graph, machine.plan.describe())

    def compile(self) -> None:
        """Compile now what `fit` would compile, and keep it for later processes."""
        from bugsflow.sampler.machine import Machine

        Machine(self._graph, self.chosen_steps)

    def to_pymc(self) -> Any:
        """The same model as a `pm.Model`. Every call gives the same object."""
        return self._pymc

    def steps(self, only: Sequence[str] | None = None) -> list[Any]:
        """The compiled sampler as PyMC step methods: `pm.sample(step=model.steps())`.

        With `only`, for those variables alone: PyMC gives the others its own steps.
        """
        from bugsflow.sampler.pymc_steps import steps

        return steps(self._graph, self._pymc, only, self.inits)

    @cached_property
    def _pymc(self) -> Any:
        from bugsflow.graph.pymc_model import to_pymc
        from bugsflow.sampler.pymc_steps import initial_point

        return to_pymc(self._graph, initial_point(self._graph, self.inits))

    def _draws_of(self, fit: Fit | None) -> Samples | None:
        """None unless it is a fit of this very model."""
        is_own = fit and not fit.whole and fit.model.fingerprint == self.fingerprint
        return fit.samples if fit and is_own else None
