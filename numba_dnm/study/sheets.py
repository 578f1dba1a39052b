"""The report's tables of data, options and starts, from a study's DataFrames."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from numba_dnm._util.writing import counted
from numba_dnm.options import TABLE_3
from numba_dnm.study.plan import CONDITIONS
from numba_dnm.study.results import Study
from numba_dnm.study.sheet import Sheet, number_text, unrepeated

if TYPE_CHECKING:
    from pandas import DataFrame

_KEYS = ["dataset", "condition", "method"]
_BY_TASK = ("task", "loss", "estimator")
_RANGE = re.compile(r"[\d.e+-]+ to [\d.e+-]+")
_SHOWN_WIDTHS = (10, 100, 10000)


def table_2(study: Study) -> Sheet:
    frame = study.datasets.dropna(axis="columns", how="all")
    header = [name.replace("paper_rows", "rows in the paper").replace("_", " ") for name in frame]
    rows = frame.astype(object).where(frame.notna(), "").map(str).to_numpy().tolist()
    note = "As read. The last two columns are those of the first run."
    return Sheet("table2", "Table 2. Data sets", note, header, rows, frame, 1)


def _values_of(frame: DataFrame, option: str) -> str:
    """An option's values over some cells, by data set where that is what they depend on."""
    cells = frame[["dataset", option]].dropna().to_numpy().tolist()
    pairs = dict.fromkeys((name, f"{v:.4g}" if type(v) is float else str(v)) for name, v in cells)
    values = dict.fromkeys(value for _, value in pairs)
    if any(_RANGE.fullmatch(value) for value in values):  # runs differ, as after tuning
        ends = [float(end) for value in values for end in value.split(" to ")]
        return f"{min(ends):g} to {max(ends):g}"
    if len(values) > 1 and len(dict(pairs.keys())) == len(pairs) and option not in _BY_TASK:
        return ", ".join(f"{name} {value}" for name, value in pairs)
    return ", ".join(values)


def _methods_table(frame: DataFrame) -> Sheet:
    rows = [
        [method, name, values]
        for method, own in frame.groupby("method", sort=False)
        for name in frame.columns.drop(_KEYS)
        if (values := _values_of(own, name))
    ]
    values_by_option: dict[str, list[str]] = {}
    for _, name, values in rows:
        values_by_option.setdefault(name, []).append(values)
    n_neurons = len(values_by_option.get("preset", ()))
    shared = {n: v[0] for n, v in values_by_option.items() if v.count(v[0]) == len(v) >= n_neurons}
    shared.pop("estimator", None)
    rows = [["every neuron", *pair] for pair in shared.items()] + [
        r for r in rows if r[1] not in shared
    ]
    header = ["method", "option", "value"]
    return Sheet("table3", "Table 3. Options", "As trained.", header, unrepeated(rows), frame, 3)


def table_3(study: Study) -> Sheet:
    frame = study.options
    if study.plan.named:
        return _methods_table(frame)
    is_extra = (frame["method"] == "tabular") & (study.plan.compare is None)
    groups = {"value": frame[~is_extra]} | ({"tabular": frame[is_extra]} if is_extra.any() else {})
    rows = [
        [
            name,
            f"{TABLE_3[name]:g}" if name in TABLE_3 else "",
            *(_values_of(part, name) for part in groups.values()),
        ]
        for name in frame.columns.drop(_KEYS)
    ]
    note = "As trained. Where the second column is empty, the paper's Table 3 is silent."
    header = ["option", "the paper's", *groups]
    return Sheet("table3", "Table 3. Options", note, header, rows, frame, len(header))


def protocol(study: Study) -> str:
    plan, timed = study.plan, study.datasets["dataset"][study.datasets["split"].notna()]
    share = f"{1 - plan.test_size:.0%} for training and {plan.test_size:.0%} for testing"
    splits = "one fixed split" if plan.fixed_split else "a new split for each"
    sentences = [f"{counted(plan.runs, 'run')}, on {splits}, {share}. Classes keep their shares."]
    if len(timed) == len(study.datasets):
        sentences = [f"{counted(plan.runs, 'run')}, with {share}."]
    if len(timed):
        sentences.append(
            f"On {', '.join(timed)} every run tests on the same latest rows, so the spread and "
            "the tests there reflect the seeds alone."
        )
    sentences.append("Every method gets the same splits and seeds.")
    if plan.tune:
        sentences.append(f"Each neuron was tuned by {plan.tune} trials inside its training rows.")
    return " ".join(sentences)


def theory_table(study: Study) -> Sheet:
    columns = {
        "synapse_mean": "mean of s",
        "measured_synapse_mean": "measured",
        "synapse_variance": "variance of s",
        "measured_synapse_variance": "measured",
        "log10_mean_dendrite": "log10 of expected d",
        "log10_typical_dendrite": "log10 of typical d",
        "measured_log10_typical_dendrite": "measured",
        "log10_mean_gradient": "log10 of expected gradient",
        "log10_typical_gradient": "log10 of typical gradient",
        "measured_log10_typical_gradient": "measured",
    }
    rows = [
        [row["init"], str(row["n_inputs"])]
        + [number_text(row[name], 1 if "log10" in name else 3) for name in columns]
        for row in study.theory.to_dict("records")
        if row["n_inputs"] in _SHOWN_WIDTHS
    ]
    note = (
        "By quadrature, each with the kernels' measurement to its right. s is a synapse's output "
        "and d a dendrite's. A gradient that is too small for float64 cannot be measured."
    )
    header = ["initializer", "inputs", *columns.values()]
    shown = unrepeated(rows)
    return Sheet("section3", "Uniform inputs", note, header, shown, study.theory, breaks=[6, 9])


def starts_table(study: Study) -> Sheet:
    runs = study.runs[study.runs["condition"] == study.runs["condition"].iloc[0]]
    runs = runs.dropna(subset="start")  # an estimator has none
    runs = runs.assign(vanishes=runs["start"] == "vanishes", failed=runs["failure"].notna())
    frame = runs.groupby(["dataset", "method"], sort=False, as_index=False).agg(
        log10_dendrite=("start_log10_dendrite", "median"),
        log10_gradient=("start_log10_gradient", "median"),
        predicted_to_vanish=("vanishes", "sum"),
        learned_nothing=("failed", "sum"),
    )
    rows = [
        [name, method, number_text(dendrite, 1), number_text(gradient, 1), str(vanish), str(failed)]
        for name, method, dendrite, gradient, vanish, failed in frame.itertuples(index=False)
    ]
    failed = ", ".join(filter(None, ["failed", runs["condition"].iloc[0]]))
    header = ["data set", "method", "log10 of liveliest dendrite", "log10 of largest gradient"]
    header += [f"predicted to vanish with {CONDITIONS[False]}", failed]
    note = (
        "What numba_dnm.diagnose says of each run's training rows and first weights, as medians "
        "and counts over the runs, beside what then happened."
    )
    return Sheet("starts", "Before training", note, header, unrepeated(rows), frame)
