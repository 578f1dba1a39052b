"""Hard rules that predict by adding up points."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from numba_dnm._util.types import Array, JsonDict, TableLike
from numba_dnm.inputs.features import Features, infinity_error
from numba_dnm.inputs.tables import Table
from numba_dnm.inputs.targets import Target
from numba_dnm.models import model_file
from numba_dnm.models.conditions import FULLY, Condition
from numba_dnm.models.predictor import Predictor

Rule = tuple[Condition, ...]
_BLOCK_ROWS = 1 << 16  # whose conditions stay in the cache
_CONDITION_KEYS = ("on", "is", "than", "passes_missing", "percent_if_unknown", "calendar_part")


@dataclass(eq=False, repr=False)
class RuleSet(Predictor):
    """A rule *fires* on a row where all its conditions hold, and then adds its weights to `bias`.

    The totals are log-odds for classes, and the prediction itself for regression. Weights are kept
    as whole `points`, each worth 10^`exponent`, so that a total is exact in any order and language.
    On unknown values a rule adds a part of its points, and the total is rounded towards the bias.
    """

    kind = "Rules"

    features: Features
    target: Target
    conditions: list[Rule]  # for each rule; they are printed with numbers from 1
    points: Array  # int64 (n_outputs, n_rules)
    bias_points: Array  # int64 (n_outputs,)
    exponent: int
    coverage: Array | None = None  # the share of the training rows on which each rule fires
    precision: Array | None = None  # among those rows; for regression, their mean target
    # For "training" and "held-out": `rows`, the scores of `rules` and `model`, their `agreement`.
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    is_circuit: bool = False  # any one rule is enough for the positive label

    def __len__(self) -> int:
        return len(self.conditions)

    @property
    def n_conditions(self) -> int:
        return sum(map(len, self.conditions))

    @property
    def used_columns(self) -> list[int]:
        """Indices in `feature_names`."""
        return sorted({condition.column for rule in self.conditions for condition in rule})

    @property
    def weights(self) -> Array:
        """(n_outputs, n_rules), as printed."""
        return self.worth(self.points)

    @property
    def bias(self) -> Array:
        """(n_outputs,), as printed."""
        return self.worth(self.bias_points) + self.target.centre

    def votes(self, index: int | None) -> list[tuple[int, int]]:
        """A rule's points, or with None the bias's, by index in `classes`; the largest first.

        Of two classes, the points go to the one that they favour.
        """
        points = (self.bias_points if index is None else self.points[:, index]).tolist()
        if self.target.n_classes == 2:
            positive = self.target.positive
            return [(positive if points[0] > 0 else 1 - positive, abs(points[0]))]
        ranked = sorted(enumerate(points), key=lambda vote: (-abs(vote[1]), -vote[1]))
        return [vote for vote in ranked if vote[1]] or ranked[:1]

    def worth(self, points: Array) -> Array:
        """Points as float64."""
        unit = 10.0 ** abs(self.exponent)
        return np.asarray(points / unit if self.exponent < 0 else points * unit)

    def fired(self, X: TableLike) -> Array:
        """Which rules hold fully on each row.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)

        Returns
        -------
        bool ndarray of shape (n_rows, n_rules)
            Rule 1 is column 0.
        """
        return np.asarray(self._degrees(self._read(X)) == FULLY)

    def _degrees(self, table: Table) -> Array:
        """(n_rows, n_rules): each rule's least met condition."""
        columns = {c: np.ascontiguousarray(table.values[:, c], float) for c in self.used_columns}
        for column, values in columns.items():
            if np.isinf(values).any():
                raise infinity_error(self.features.names[column])
        degrees = np.full((len(self), len(table)), FULLY, np.uint8)
        for least, rule in zip(degrees, self.conditions, strict=True):
            for condition in rule:
                np.minimum(
                    least, condition.degrees(columns[condition.column], self.features), out=least
                )
        return degrees.T

    def with_threshold(self, threshold: float) -> Self:
        changed = super().with_threshold(threshold)
        changed.scores, changed.is_circuit = {}, False  # neither holds any longer
        return changed

    def membranes(self, table: Table, device: str, n_jobs: int | None) -> Array:
        sums, points = np.empty((len(table), len(self.points))), self.points.T.astype(float)
        for start in range(0, len(table), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            sums[rows] = self._degrees(table.take(rows)).astype(float) @ points
        return self.worth(np.trunc(sums / FULLY) + self.bias_points)

    def contents(self) -> JsonDict:
        return {
            "rules": [
                [dict(zip(_CONDITION_KEYS, c, strict=True)) for c in r] for r in self.conditions
            ],
            "votes": {"rules": self.points, "start": self.bias_points, "power": self.exponent},
            "evidence": {"fires": self.coverage, "hits": self.precision, "rows": self.scores},
            "circuit": self.is_circuit,
        }

    @classmethod
    def from_contents(cls, features: Features, target: Target, saved: JsonDict) -> Self:
        conditions = [tuple(map(_saved_condition, rule)) for rule in saved["rules"]]
        if not all(rule and all(c.fits(features) for c in rule) for rule in conditions):
            raise ValueError("a condition does not fit its column")
        votes, evidence = saved["votes"], saved["evidence"]
        points, bias_points = (np.array(votes[key], np.int64) for key in ("rules", "start"))
        measures = evidence["fires"], evidence["hits"]
        model_file.expect_shapes(
            (points, (target.n_outputs, len(conditions))),
            (bias_points, (target.n_outputs,)),
            *((np.asarray(part), (len(conditions),)) for part in measures if part is not None),
        )
        own = conditions, points, bias_points, int(votes["power"])
        return cls(features, target, *own, *measures, evidence["rows"], saved["circuit"])


def _saved_condition(saved: JsonDict) -> Condition:
    column, test, value, if_missing, share, part = (saved[key] for key in _CONDITION_KEYS)
    value = tuple(map(int, value)) if isinstance(value, list) else float(value)
    return Condition(int(column), test, value, bool(if_missing), share and int(share), part)


def narrowed(features: Features, conditions: list[Rule]) -> Features:
    """The feature step without the columns that no rule uses, so that a frame may lack them."""
    used = [condition.column for rule in conditions for condition in rule]
    return features.take(np.isin(features.input_columns, used or features.input_columns[:1]))
