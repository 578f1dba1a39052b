"""Turn a saved model into a short list of rules, and draw it as a neuron."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from numba_dnm import datasets
from numba_dnm._util.errors import flag_name
from numba_dnm._util.types import Array, JsonDict
from numba_dnm._util.writing import printable
from numba_dnm.cli import command, output, reading_flags
from numba_dnm.inputs.tables import Table
from numba_dnm.model import Model, load_predictor
from numba_dnm.models import listing
from numba_dnm.rules import Rules, circuit, making

Rows = tuple[Table, Array]


def make_parser() -> command.Parser:
    parser = command.Parser("numba_dnm.explain", __doc__)
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file that train --out saved, or rules to show again")
    add("--data", metavar="FILE", help="the rows that the model was trained on")
    add("--dataset", choices=datasets.NAMES, help="the same, for one of the paper's data sets")
    add("--target", metavar="COLUMN", help="the column of labels (default: the one of training)")
    add("--test", metavar="FILE", help="rows that the model has not seen, to score the rules on")
    add("--max-conditions", type=command.positive_int, metavar="N",
        help=f"in all the rules together (default: {making.DEFAULT_BUDGET})")  # fmt: skip
    add("--circuit", action="store_true", help="the paper's neuron as comparators, ANDs and an OR")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--out", metavar="FILE", help="save the rules, for predict and export")
    add("--plot", metavar="FILE", help="draw them as a neuron, in a .png, .pdf or .svg")
    add("--html", metavar="FILE", help="write one page with the importances, effects and rules")
    add("--json", action="store_true", help="print one JSON object instead of the table")
    reading_flags.add_reading_flags(parser)
    return parser


def _check_files(args: argparse.Namespace) -> None:
    inputs = reading_flags.input_paths(args.model, args.data, args.test)
    command.check_model_output(args.out, inputs)
    command.check_output(args.plot, inputs)
    command.check_output(args.html, inputs)
    if args.html and Path(args.html).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--html writes a web page: give {args.html} the ending .html")
    if args.plot or args.html:
        from numba_dnm.plots import style  # now, so that a missing Matplotlib costs no wait
    if args.plot:
        style.format_of(args.plot)
    for name in ("plot", "html") if args.out else ():
        if (path := getattr(args, name)) and Path(args.out).resolve() == Path(path).resolve():
            raise ValueError(f"--out and {flag_name(name)} name the same file")
    if args.data and args.test and Path(args.data).resolve() == Path(args.test).resolve():
        raise ValueError("--test names the same file as --data, so its rows are not held out")


def _file_rows(model: Model, path: str, args: argparse.Namespace) -> Rows:
    table, labels = reading_flags.read_for_model(model, path, args)
    if labels is None:
        wanted = f"column {model.target.name!r}" if model.target.name else "known target"
        raise ValueError(f"{path} has no {wanted}, but rules need the labels: use --target COLUMN")
    return table, labels


def _dataset_rows(model: Model, name: str) -> Rows:
    """With the set's own labels, or with the 0 and 1 of `datasets.load`."""
    dataset, known = datasets.read(name), model.feature_names
    if len(known) == len(dataset.feature_names) and (
        not model.features.named or known == dataset.feature_names
    ):
        for labels in (dataset.labels, (dataset.labels == dataset.positive).astype(np.int64)):
            if model.classes is not None and set(labels.tolist()) == set(model.classes.tolist()):
                return Table(dataset.X), labels
    raise ValueError(f"the model was not trained on {name}: its columns or classes are others")


def _states(model: Model, rows: Rows, held_out: Rows | None) -> tuple[JsonDict, Rules]:
    states = circuit.synapse_states(model, rows[0])
    gates = circuit.to_circuit(model, *rows, eval_set=held_out)
    summary = {
        "synapses": {name: int((states == name).sum()) for name in circuit.STATES},
        "dendrites": len(states),
        "pruned_dendrites": int((states == circuit.CONSTANT_0).any(axis=1).sum()),
        "and_gates": len(gates),
        "comparators": gates.n_conditions,
        "scores": gates.scores,
    }
    return summary, gates


def _states_text(summary: JsonDict, gates: Rules, is_shown: bool) -> str:
    counts = ", ".join(f"{count} {name}" for name, count in summary["synapses"].items())
    lines = [
        f"The neuron's synapses: {counts}.",
        f"Pruning drops the constant 1s, and the {summary['pruned_dendrites']} of "
        f"{summary['dendrites']} dendrites with a constant 0. That leaves a circuit of "
        f"{listing.counted(gates.n_conditions, 'comparator')} in "
        f"{listing.counted(len(gates), 'AND gate')}{'.' if is_shown else ' (see --circuit).'}",
    ]
    return "\n".join(lines + ([] if is_shown else listing.score_lines(gates, "circuit ")))


def _training_rows(model: Model, args: argparse.Namespace) -> Rows:
    if bool(args.data) == bool(args.dataset):
        raise ValueError("give the model's training rows, as either --data FILE or --dataset NAME")
    if args.circuit and (args.max_conditions or args.seed is not None):
        raise ValueError("--circuit reads the neuron as it is: drop --max-conditions and --seed")
    budget = args.max_conditions or making.DEFAULT_BUDGET
    if not making.BUDGET.allows(budget):
        raise ValueError(f"--max-conditions must be {making.BUDGET.values}, not {budget}")
    return _file_rows(model, args.data, args) if args.data else _dataset_rows(model, args.dataset)


def _explain(
    model: Model, rows: Rows, args: argparse.Namespace
) -> tuple[Rules, JsonDict | None, str]:
    """The rules; for the paper's neuron, also its circuit's summary, as values and as text."""
    budget = args.max_conditions or making.DEFAULT_BUDGET
    held_out = _file_rows(model, args.test, args) if args.test else None
    summary, text = None, ""
    if args.circuit or (model.options.soma == "threshold" and model.classes is not None):
        summary, gates = _states(model, rows, held_out)
        text = _states_text(summary, gates, args.circuit)
        if args.circuit:
            return gates, summary, text
    with output.progress_bar("making rules"):
        rules = model.to_rules(*rows, budget, eval_set=held_out, random_state=args.seed or 0)
    return rules, summary, text


def _refuse_making_flags(args: argparse.Namespace) -> None:
    for name in ("data", "dataset", "target", "test", "max_conditions", "circuit", "seed", "html"):
        if (value := getattr(args, name)) is not None and value is not False:
            raise ValueError(
                f"{args.model} holds finished rules, so {flag_name(name)} does not apply: "
                "explain the model instead, or score the rules with python -m numba_dnm.predict"
            )


def main(argv: Sequence[str] | None = None) -> None:
    args = make_parser().parse_args(argv)
    _check_files(args)
    loaded = load_predictor(args.model)
    if isinstance(loaded, Rules):
        _refuse_making_flags(args)
        rules, summary, text = loaded, None, ""
    else:
        rows = _training_rows(loaded, args)
        rules, summary, text = _explain(loaded, rows, args)
        if args.html:
            from numba_dnm.explaining.page import write_page

            table, title = (
                loaded.features.read(rows[0]),
                f"What {Path(args.model).name} has learned",
            )
            write_page(args.html, title, loaded, table, rules, rules.plot())
    if args.plot:
        rules.plot(args.plot)
    if args.out:
        rules.save(args.out)
    if args.json:
        result = {
            "rules": listing.as_records(rules),
            "start": listing.effect_text(rules, None),
            "conditions": rules.n_conditions,
            "scores": rules.scores,
            "circuit": summary,
        }
        output.print_json(result | {"out": args.out, "plot": args.plot, "html": args.html})
        return
    print(rules)
    if "held-out" not in rules.scores:
        print(
            "Training rows flatter both. For held-out scores use --test FILE, or train --rules N."
        )
    if text:
        print(f"\n{text}")
    for what, path in (
        ("the rules", args.out),
        ("the picture", args.plot),
        ("the page", args.html),
    ):
        if path:
            output.note(f"Saved {what} to {printable(path)}.")


if __name__ == "__main__":
    command.run(main)
