"""What a study trains: on which data, with which methods, under which conditions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from numba_dnm import datasets
from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import JsonDict
from numba_dnm.evaluation import peers
from numba_dnm.evaluation.peers import Estimator
from numba_dnm.evaluation.runs import TEST_SIZE
from numba_dnm.inputs.problem import READING_OPTIONS, Data
from numba_dnm.inputs.targets import fit_target
from numba_dnm.options import Options, check, resolve
from numba_dnm.search.plan import check_count

PAPER_INITS = ("nonneg", "random", "normal", "he", "xavier")  # the baseline first
RUNS = 10
CONDITIONS = {False: "no reviving", True: "with reviving"}
# The `tabular` row shows that preset as it comes, so it takes no option that shapes the neuron.
_FOR_EVERY_PRESET = (*READING_OPTIONS, "class_weight", "dtype", "device", "n_jobs", "random_state")


class StudySet(NamedTuple):
    """A data set, with the preset and seed that hold for it unless the user chose others."""

    name: str
    data: Data
    defaults: JsonDict
    from_paper: bool = False


class Method(NamedTuple):
    """A row of Table 4."""

    label: str
    given: JsonDict  # the options that are not left to the preset or to tuning
    drawn: bool = True  # False where its epochs and loss are not the others'
    estimator: Estimator | None = None  # in place of the neuron, on the inputs that it would get

    def options(self, study_set: StudySet) -> Options:
        return resolve({**study_set.defaults, **self.given})


@dataclass(frozen=True)
class Plan:
    given: JsonDict = field(default_factory=dict)  # training options
    compare: tuple[str, Sequence[object]] | None = None  # an option and its values
    runs: int = RUNS
    test_size: float = TEST_SIZE
    fixed_split: bool = False
    tune: int = 0  # trials in each split
    named: Mapping[str, object] | None = None  # whole methods: options, or estimators

    def __post_init__(self) -> None:
        check_count("runs", self.runs)
        check_count("tune", self.tune, least=0)
        if not 0 < self.test_size < 1:
            raise InputError(
                Option("test_size"), f" must be between 0 and 1, not {self.test_size!r}"
            )
        if self.named is not None and self.compare:
            raise InputError("give whole methods or ", Option("compare"), ", not both")
        if self.named is not None and not (isinstance(self.named, Mapping) and self.named):
            raise ValueError("methods must map each name to a dict of options or to an estimator")
        if self.varied in READING_OPTIONS:
            raise ValueError(
                f"cannot compare values of {self.varied}: it says how the data is read, so run a "
                "study for each value"
            )
        if self.varied in self.given:
            raise InputError(
                "the study varies ",
                Option(self.varied),
                ", so it cannot be fixed too: list the values that you want under ",
                Option("compare"),
                ", or compare another option",
            )
        if self.compare and not self.compare[1]:
            raise InputError(
                Option("compare"), f" needs values of {self.varied}, the baseline first"
            )

    @property
    def varied(self) -> str:
        """The option whose values are compared, or "method"."""
        return "method" if self.named else self.compare[0] if self.compare else "init"

    def conditions(self) -> dict[str, JsonDict]:
        """Each table's name and its own options: with and without reviving, unless that is set."""
        if self.varied in ("revive", "method"):
            return {"": {}}
        chosen = [self.given["revive"]] if "revive" in self.given else CONDITIONS
        return {CONDITIONS[revive]: {"revive": revive} for revive in chosen}

    def methods(self, study_set: StudySet) -> list[Method]:
        """The baseline first. Refuses those that do not suit the data."""
        methods = [
            self._whole_method(str(label), method, study_set)
            for label, method in (self.named or {}).items()
        ] or self._varied_methods(study_set)
        data = study_set.data
        for method in methods:
            try:
                options = method.options(study_set).fill(task=data.target.task)
                if method.estimator is None:
                    fit_target(data.labels, options)
            except ValueError as error:
                raise InputError(f"{method.label} on {study_set.name}: ", error) from None
        return methods

    def _varied_methods(self, study_set: StudySet) -> list[Method]:
        values = self.compare[1] if self.compare else (*PAPER_INITS, "open")
        values = [check(self.varied, value) for value in values]
        methods = [
            Method(label, {**self.given, self.varied: value})
            for label, value in zip(_labels(self.varied, values), values, strict=True)
        ]
        if not self.compare and methods[0].options(study_set).preset != "tabular":
            kept = {name: self.given[name] for name in _FOR_EVERY_PRESET if name in self.given}
            methods.append(Method("tabular", kept | {"preset": "tabular"}, drawn=False))
        return methods

    def _whole_method(self, label: str, method: object, study_set: StudySet) -> Method:
        if isinstance(method, Mapping):
            if reading := method.keys() & set(READING_OPTIONS):
                reason = " says how the data is read, so give it to the study and not to a method"
                raise InputError(f"{label}: ", Option(reading.pop()), reason)
            return Method(label, {**self.given, **method})
        estimators = method if isinstance(method, tuple | list) else [method]
        if not all(hasattr(e, "get_params") and not isinstance(e, type) for e in estimators):
            raise ValueError(
                f"the method {label!r} must be a dict of options, an estimator such as SVC(), or "
                "a classifier and a regressor such as (SVC(), SVR())"
            )
        target = study_set.data.target
        for estimator in estimators:
            if peers.suits(estimator, target):
                return Method(label, self.given, estimator=estimator)
        raise ValueError(
            f"the method {label!r} has no estimator for {study_set.name}, a {target.task}: "
            "give both a classifier and a regressor, such as SVC and SVR"
        )


def _labels(option: str, values: Iterable[object]) -> list[str]:
    """A different one for each value."""
    labels: list[str] = []
    for value in values:
        stem = value if isinstance(value, str) else f"{option}={value}"
        if callable(value):
            stem = getattr(value, "__name__", type(value).__name__)
            stem += " (yours)" * (stem in (*PAPER_INITS, "open", "adam", "sgd"))
        elif isinstance(value, tuple):
            stem = "given weights"
        label, count = stem, 1
        while label in labels:
            count += 1
            label = f"{stem} ({count})"
        labels.append(label)
    return labels


def paper_study_sets(
    names: Iterable[str], given: JsonDict
) -> tuple[list[StudySet], dict[str, str]]:
    """Those of the paper's data sets that can be had, and why the others cannot."""
    study_sets, skipped = [], {}
    defaults = {"preset": "paper", "random_state": 0}
    for name in dict.fromkeys(names):
        try:
            data = datasets.as_data(name, resolve(defaults | dict(given)))
            study_sets.append(StudySet(name, data, defaults, from_paper=True))
        except datasets.UnavailableError as error:
            skipped[name] = str(error)
    return study_sets, skipped


def own_study_set(name: str, data: Data) -> StudySet:
    """The user's data, for which the default preset is `fit`'s."""
    return StudySet(name, data, {"random_state": 0})
