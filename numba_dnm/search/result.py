"""What a search found."""

import csv
import dataclasses
import io
from dataclasses import dataclass
from typing import Any

from numba_dnm._util.types import JsonDict, PathLike
from numba_dnm._util.writing import write_text
from numba_dnm.inputs.splits import Split
from numba_dnm.search.choosing import Rematch
from numba_dnm.search.comparison import Comparison
from numba_dnm.search.plan import Plan, Trial


@dataclass(frozen=True, repr=False)
class SearchResult:
    """What `tune` found.

    Attributes
    ----------
    best_options : dict
        Keywords for `fit` and the estimators.
    best : Trial
        The top scorer, unless the defaults held it off in the rematch.
    trials : list of Trial
        In order; the first is the defaults, and the first `n_resumed` came from the storage.
    rematch : Rematch or None
        The leader and the defaults on fresh folds.
    test : Comparison or None
        The winner and the defaults on the test rows, if any were held out.
    split : pair of ndarray
        The indices of the training rows, which hold the folds, and of the test rows.
    """

    study_name: str
    plan: Plan
    split: Split
    fixed: dict[str, Any]  # the preset and the user's options, but for those of the machine
    trials: list[Trial]
    n_resumed: int
    best: Trial
    rematch: Rematch | None
    test: Comparison | None

    @property
    def metric(self) -> str:
        """The name of the score that ranks the trials."""
        return self.plan.metric

    @property
    def best_params(self) -> dict[str, float]:
        """The searched options of the winner."""
        return dict(self.best.params)

    @property
    def best_options(self) -> dict[str, Any]:
        """Keywords for `fit` and the estimators."""
        return self.fixed | self.best_params

    def __repr__(self) -> str:
        best, defaults = self.best, self.trials[0]
        text = (
            f"<SearchResult: best of {len(self.trials)} trials {best.params}, "
            f"cross-validated {self.metric} {best.score:.3f} (defaults {defaults.score:.3f})"
        )
        if test := self.test:
            text += f", test gain {test.gain:+.3f} ± {test.margin:.3f}: {test.verdict}"
        return text + ">"

    def summary(self) -> JsonDict:
        """As JSON values, with NaN for a figure that is not defined."""
        test = self.test
        return {
            "study": self.study_name,
            "metric": self.metric,
            "space": {name: list(ends) for name, ends in self.plan.space.items()},
            "folds": len(self.plan.folds),
            "rows": {"train": len(self.split[0]), "test": len(self.split[1])},
            "trials": len(self.trials),
            "resumed_trials": self.n_resumed,
            "failed_trials": sum(bool(trial.failure) for trial in self.trials),
            "revived_trials": sum(bool(trial.revived_folds) for trial in self.trials),
            "defaults": dataclasses.asdict(self.trials[0]),
            "best": dataclasses.asdict(self.best),
            "rematch": self.rematch and dataclasses.asdict(self.rematch),
            "test": test and dataclasses.asdict(test) | {"verdict": test.verdict},
        }

    def save_trials(self, path: PathLike) -> None:
        """Write a CSV line for each trial. A blank option followed from the data.

        Parameters
        ----------
        path : str or path
        """
        text, names = io.StringIO(), list(self.plan.space)
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["trial", *names, self.metric, "sd", "revived_folds", "seconds", "failure"])
        for trial in self.trials:
            scores = (None, None) if trial.failure else (trial.score, trial.sd)
            more = trial.revived_folds, trial.seconds, trial.failure
            writer.writerow([trial.number, *map(trial.params.get, names), *scores, *more])
        write_text(path, text.getvalue())
