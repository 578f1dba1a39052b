"""Optuna's choice of the next batch of trials.

A batch depends on nothing but the seed and the batches before it. So a search that is stopped and
resumed, or given more trials later, tries just what an unbroken one would.
"""

import contextlib
import math
import warnings
from collections.abc import Iterator, Sequence
from types import ModuleType

import numpy as np

from numba_dnm._util.extras import require
from numba_dnm.search.plan import Plan, Trial

_RANDOM_TRIALS = 10  # before TPE takes over


@contextlib.contextmanager
def quiet_optuna() -> Iterator[ModuleType]:
    """Optuna, without its line for each study and trial."""
    optuna = require("optuna", "tune")
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            yield optuna
    finally:
        optuna.logging.set_verbosity(verbosity)


def propose(plan: Plan, earlier: Sequence[Trial], count: int) -> list[dict[str, float]]:
    """The first `count` trials of the batch that follows `earlier`."""
    proposals = [] if earlier else [plan.default_params]
    seed = np.random.SeedSequence([plan.options.random_state, 2, len(earlier)]).generate_state(1)
    distributions = {name: ends.distribution() for name, ends in plan.space.items()}
    with quiet_optuna() as optuna:
        # The constant liar keeps the trials of one batch apart.
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=_RANDOM_TRIALS,
            multivariate=True,
            constant_liar=True,
            seed=int(seed[0]),
        )
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.add_trials(
            optuna.trial.create_trial(
                params=trial.params,
                distributions=distributions,
                value=-math.inf if trial.failure else plan.sign * trial.score,
            )
            for trial in earlier
            if all(ends.holds(trial.params.get(name)) for name, ends in plan.space.items())
        )
        while len(proposals) < count:
            asked = study.ask(distributions).params
            proposals.append({name: ends.rounded(asked[name]) for name, ends in plan.space.items()})
    return proposals
