"""The `train` command's result as text."""

import shlex

from numba_dnm._util.types import JsonDict
from numba_dnm._util.writing import printable
from numba_dnm.cli.output import figure, format_table, mean_and_sd, wrap
from numba_dnm.evaluation.metrics import TITLES

_ALWAYS_SHOWN = ("preset", "effort")
_NOTABLE_SHORTFALL = 0.1  # in accuracy or R²


def _settings(result: JsonDict, verbose: bool) -> str:
    options = result["options"]
    shown = {name: _short(value) for name, value in options.items() if name != "task"}
    for name, values in result["chosen"].items():
        shown[name] = f"{_short(min(values))}..{_short(max(values))}"
    kept = {*_ALWAYS_SHOWN, *result["given"]}
    if verbose:
        kept |= shown.keys() - _idle(options)
    seed = shown.pop("random_state")
    words = [f"{name}={value}" for name, value in shown.items() if name in kept]
    return f"settings: {' '.join(words)} seed={seed}"


def _idle(options: JsonDict) -> set[str]:
    """The options that have no effect, or go without saying."""
    idle = {"shuffle"} if options["shuffle"] else set()
    if not options["early_stopping"]:
        idle |= {"early_stopping", "patience", "validation_fraction"}
    if options["init"] != "nonneg":
        idle.add("b")
    if options["optimizer"] != "adam":
        idle.add("beta_2")
    return idle


def _short(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _table(result: JsonDict) -> str:
    columns = {"train": result["train"], "test": result["test"]}
    if result["latest"]:
        columns["test, latest rows"] = result["latest"]["test"]
    if result["unrevived"]:
        columns["test, unrevived"] = result["unrevived"]["test"]
    if result["rules"]:
        columns[f"test, rules of {result['rules']['max_conditions']}"] = result["rules"]["test"]
    baseline = "majority class" if "classes" in result["data"] else "mean"
    cell = mean_and_sd if result["runs"] > 1 else lambda summary: figure(summary["mean"])
    rows = [
        [TITLES[name], *(cell(column[name]) for column in columns.values()), figure(plain["mean"])]
        for name, plain in result["baseline"].items()
    ]
    return format_table([["", *columns, baseline], *rows])


def _remarks(result: JsonDict) -> list[str]:
    n_runs, remarks = result["runs"], []
    if len(result["data"].get("classes", ())) > 2:
        remarks.append("Precision, recall, F1 and the areas are means over the classes.")
    if latest := result["latest"]:
        remarks.append(
            f"The rows are in the order of {latest['column']!r}. The test score is of shuffled "
            "rows, and applies only to dates among those of training. For the future, go by the "
            f"score on the {latest['rows']} latest rows, of a fit on the earlier ones. To fit for "
            f"the future, give --time {shlex.quote(latest['column'])}."
        )
    if result["copies_kept_together"]:
        remarks.append("Some rows are copies of others, and stay on one side of every split.")
    if result["revived_runs"]:
        remarks.append(_reviving(result))
    if result["failed_runs"]:
        remarks.append(f"{result['failed_runs']} of {n_runs} runs failed: {result['failure']}.")
    if result["optimistic"]:
        remarks.append(
            "These options were tuned on these same rows, so the test score is optimistic."
        )
    if result["saved"]:
        remarks.append(_saved(result))
    return remarks


def _reviving(result: JsonDict) -> str:
    acted = (
        f"Reviving acted in {result['revived_runs']} of {result['runs']} runs: every dendrite was "
        "silent, so their synapses were reopened."
    )
    if not result["unrevived"]:
        return acted
    if result["unrevived"]["reviving_helped"]:
        return f"{acted} The gain in the test score is owed to reviving, not to the initializer."
    return f"{acted} These runs do not show that it raised the test score beyond noise."


def _saved(result: JsonDict) -> str:
    saved = result["saved"]
    metric = "r2" if "r2" in saved["train"] else "accuracy"
    rows = f"the {saved['rows']} training rows" if saved["test"] else "all rows"
    scored = f"the rows of {result['test_file']}" if saved["test"] else "those rows"
    score, expected = (saved["test"] or saved["train"])[metric], result["test"][metric]
    remark = (
        f"Saved a model fitted on {rows} to {result['out']}. "
        f"Its {TITLES[metric]} on {scored} is {figure(score)}."
    )
    if score < expected["mean"] - 3 * expected["sd"] - _NOTABLE_SHORTFALL:
        remark += " That is well below the runs' test score: try another --seed."
    return remark


def render(result: JsonDict, verbose: bool) -> str:
    rows, n_runs = result["rows"], result["runs"]
    held = f"of {printable(result['test_file'])}" if result["test_file"] else "held out"
    held += ", the latest" * bool(result["time"] and not result["test_file"])
    runs = "1 run" if n_runs == 1 else f"mean ± sd of {n_runs} runs, each"
    lines = [
        wrap(_settings(result, verbose), "  "),
        f"\n{runs} on {rows['train']} training rows and {rows['test']} test rows {held}",
        _table(result),
        *("\n" + wrap(remark) for remark in _remarks(result)),
    ]
    return "\n".join(lines)
