"""A whole run: starts, tuning, and rounds of sampling until the chains agree."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from threadpoolctl import ThreadpoolController

from bugsflow.arrays import Arrays, Floats
from bugsflow.errors import InputError
from bugsflow.graph.graph import Graph
from bugsflow.graph.lineage import Lineage, joined
from bugsflow.sampler.assessment import Assessment
from bugsflow.sampler.chain import Crew
from bugsflow.sampler.checkpoint import Shelf
from bugsflow.sampler.course import Course
from bugsflow.sampler.edges import edge_warnings
from bugsflow.sampler.improper import endless_node
from bugsflow.sampler.initial_values import unused_inits
from bugsflow.sampler.likelihood import Likelihood
from bugsflow.sampler.machine import Machine
from bugsflow.sampler.monitors import Monitored, choose_monitors
from bugsflow.sampler.outline import outline_of, plan_from
from bugsflow.sampler.replay import Replay
from bugsflow.sampler.resuming import SavedRound, bookmark_of, carried_on, checkpointed
from bugsflow.sampler.rounds import Rounds
from bugsflow.sampler.samples import Progress, Samples, Settings, Timings, Unmonitored
from bugsflow.sampler.scouting import scouts_for
from bugsflow.sampler.states import sampled_states
from bugsflow.sampler.tuning import tune

_OWN_SCOUTS = 2  # at least, beside those with initial values
_PRIOR_DRAWS = 2000
_PRIOR_COST = 20_000_000
_EDGE_NUMBERS = 8_000_000

# Chains have a core each already, and sums split among threads would vary with their number.
_one_blas_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


def sample(
    graph: Graph,
    settings: Settings,
    monitors: Sequence[str] = (),
    inits: Sequence[Arrays] = (),
    progress: Callable[[Progress], None] | None = None,
) -> Samples:
    return Run(graph, settings, monitors, inits, progress).finish()


class Run:
    """It starts from the `shelf`'s checkpoints, or else from an `earlier` fit of the same model,
    where they lie on its way. Neither changes the draws."""

    @_one_blas_thread
    def __init__(
        self,
        graph: Graph,
        settings: Settings,
        monitors: Sequence[str] = (),
        inits: Sequence[Arrays] = (),
        progress: Callable[[Progress], None] | None = None,
        shelf: Shelf | None = None,
        earlier: Samples | None = None,
    ) -> None:
        if len(inits) > settings.chains:
            raise InputError(
                f"there are {len(inits)} sets of initial values, for {settings.chains} chains",
                f"Use --chains {len(inits)}, or give fewer.",
            )
        self._settings, self._inits, self._shelf, self._earlier = settings, inits, shelf, earlier
        self._crew = Crew(settings.cores, progress, shelf)
        start = self._crew.seconds()
        self._monitored = choose_monitors(graph, monitors)
        self._machine = Machine(graph, settings.steps)
        self._lineage = self._machine.lineage
        self._rounds = Rounds(self._lineage, self._monitored, settings.chains, settings.draws)
        self._compile_s = self._crew.seconds() - start
        self._saved: SavedRound | None = None

    @_one_blas_thread
    def finish(self) -> Samples:
        while not (assessment := self._next_round()):
            self._advance(self._course.waiting)
        samples = self._samples(assessment)
        if self._shelf:
            self._shelf.finish()
        return samples

    @_one_blas_thread
    def prepare(self) -> bool:
        """Tune, or gather the chains' files. True if that leaves a saved round to be run."""
        has_ended = self._next_round() is not None
        if self._saved:
            self._saved.write_start()
        return not has_ended

    @_one_blas_thread
    def advance(self, chains: Sequence[int]) -> None:
        """Take some chains through the saved round, and save them."""
        waiting = [number for number in self._course.waiting if number in chains]
        self._advance(waiting, must_save=True)

    @cached_property
    def _course(self) -> Course:
        planning = partial(plan_from, machine=self._machine)
        if self._shelf and self._shelf.had_files and (found := checkpointed(self._shelf, planning)):
            self._saved = SavedRound(self._shelf, found, is_written=True)
            return found
        earlier, as_asked = self._earlier, self._rounds.as_asked
        course = earlier and carried_on(earlier, self._settings, planning, as_asked)
        if course and not course.waiting:  # its last round is over, so there is no start to save
            return course
        return self._begun(course or self._tuned())

    def _begun(self, course: Course) -> Course:
        self._saved = SavedRound(self._shelf, course) if self._shelf else None
        return course

    def _tuned(self) -> Course:
        settings, machine, crew = self._settings, self._machine, self._crew
        start = crew.seconds()
        crew.begin("starting", 1)
        given = settings.chains if self._inits else 0
        scouts = max(scouts_for(machine.plan, settings.chains), given + _OWN_SCOUTS * bool(given))
        _, *rngs = np.random.default_rng(settings.seed).spawn(1 + scouts)
        starts = machine.chains(rngs[: given or scouts], self._inits)
        if given:
            # Initial values may all lie in one mode, so scouts look for others if they can start.
            with suppress(InputError):
                starts += machine.further_chains(rngs[given:])
        # A chain can wander so far on an endless plain that nothing can be told from there.
        endless = endless_node(machine.plan.target, starts[0].values)
        with np.errstate(over="ignore", invalid="ignore"):  # scouts can be very far out
            tuned = tune(
                machine.planner,
                starts,
                settings.chains,
                settings.tune,
                crew,
                given,
                self._rounds.outputs,
            )
        course = self._rounds.first(tuned)
        course.tuning["outline"] = outline_of(machine.planner, tuned)
        course.tuning["endless"] = endless or endless_node(
            tuned.plan.target, tuned.chains[0].values
        )
        course.tuning["landmarks"] = tuned.landmarks
        course.tuning["seconds"] = crew.seconds() - start
        return course

    def _next_round(self) -> Assessment | None:
        """See that a round is waiting, or else give the last word on the draws."""
        if (course := self._course).waiting:
            return None
        found = Assessment(course, self._monitored, self._crew)
        if found.improper:
            return found
        if found.separated or not self._rounds.grow(course, found.mixing):
            may_double = course.round.doublings < self._settings.extend
            if found.verdict.outcome == "converged" or not may_double:
                return found
            self._rounds.double(course)
        self._begun(course)
        return None

    def _advance(self, chains: Sequence[int], must_save: bool = False) -> None:
        course, crew, saved, now = self._course, self._crew, self._saved, self._course.round
        done = sum(track.draws for track in course.tracks)
        crew.begin("sampling", len(course.tracks) * now.thin * now.goal, now.thin * done)

        def work(number: int) -> None:
            def paused() -> None:
                if saved and must_save and course.tracks[number].draws == now.goal:
                    saved.write_chain(number)
                elif saved:
                    saved.write_chain_if_due(number)

            self._rounds.advance(course, number, crew.report, paused)

        crew.each(work, chains, course.plan.cost * now.thin * (now.goal - now.start))

    def _samples(self, assessment: Assessment) -> Samples:
        course, lineage, settings = self._course, self._lineage, self._settings
        rng = np.random.default_rng(settings.seed).spawn(1)[0]
        likelihood, tallies = Likelihood(lineage, rng), [track.final for track in course.tracks]
        mean = sum(each.numbers[0] for each in tallies) / sum(each.count for each in tallies)
        (checked, columns), (others, _) = self._rounds.unmonitored
        densities = self._rounds.outputs.densities
        deviance, at_mean = likelihood.at_mean(np.asarray(mean), densities)
        sample_s = sum(track.seconds for track in course.tracks)
        samples = Samples(
            monitors=assessment.monitors(_prior_draws(lineage, self._monitored, rng)),
            deviance=course.results[:, :, -1].copy(),
            observations=likelihood.observations(densities),
            log_likelihood=course.tables[1],
            deviance_at_mean=deviance,
            conditional=likelihood.is_conditional(),
            verdict=assessment.verdict,
            warnings=(),
            plan=course.plan.describe(),
            tune=course.tuning["sweeps"],
            thin=course.round.thin,
            timings=Timings(self._compile_s, course.tuning["seconds"], sample_s),
            unmonitored=(
                Unmonitored(checked, course.tables[2], 1),
                Unmonitored(others, course.tables[3], course.round.every),
            ),
            log_likelihood_at_mean=at_mean,
            bookmark=bookmark_of(course, settings, assessment.verdict.outcome == "converged"),
        )
        most = _EDGE_NUMBERS // (len(lineage.sampled_addresses) + 1)
        warnings = [
            *(warning for each in self._inits for warning in unused_inits(lineage.graph, each)),
            *edge_warnings(lineage, sampled_states(lineage, samples, most)[1][None]),
            *assessment.warnings(lineage.sampled_addresses[columns]),
        ]
        return replace(samples, warnings=tuple(dict.fromkeys(warnings)))


def _prior_draws(
    lineage: Lineage, monitored: list[Monitored], rng: np.random.Generator
) -> Floats | None:
    """Draws of the monitors before any data are seen, as many as are cheap."""
    replay = Replay(lineage, joined([]), joined([each.addresses for each in monitored]))
    count = min(_PRIOR_DRAWS, _PRIOR_COST // (10 * replay.size + 1))
    return replay(np.empty((count, 0)), rng)[0] if count >= _PRIOR_DRAWS // 10 else None
