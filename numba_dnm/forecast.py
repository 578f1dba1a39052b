"""Forecast one series or many, after a backtest that shows how well that works."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any

from numba_dnm._util.errors import as_flags
from numba_dnm._util.types import TableLike
from numba_dnm._util.writing import counted, write_text
from numba_dnm.cli import command, flags, output, reading_flags
from numba_dnm.forecasting.backtest import Backtest, backtest
from numba_dnm.forecasting.bands import check_coverage
from numba_dnm.forecasting.forecaster import (
    FOR_TABLES,
    Forecaster,
    check_count,
    fit_history,
    resolve_options,
)
from numba_dnm.forecasting.frames import read_history
from numba_dnm.forecasting.learning import FEWEST_VALUES
from numba_dnm.forecasting.results import as_given

_TITLES = {"mae": "MAE", "rmse": "RMSE", "smape": "sMAPE, %", "mase": "MASE"}


def make_parser() -> command.Parser:
    parser = command.Parser("numba_dnm.forecast", __doc__)
    add = parser.add_argument_group("data").add_argument
    add(
        "--data",
        required=True,
        metavar="FILE",
        help="a table with a row for each time of each series; - is standard input",
    )
    add("--target", metavar="COLUMN", help="the values to forecast (default: y)")
    add("--time", metavar="COLUMN", help="the times (default: ds, or the only column of dates)")
    add("--series", metavar="COLUMN", help="what tells the series apart (default: unique_id)")
    add(
        "--known",
        metavar="COLUMN",
        **reading_flags.SEVERAL,
        help="inputs known in advance; each series then ends in its future rows, with no target",
    )
    add = parser.add_argument_group("forecast and output").add_argument
    count: dict[str, Any] = {"type": command.positive_int, "metavar": "N"}
    add("--horizon", required=True, **count, help="how many steps to forecast")
    add("--season", **count, help="steps in a season, or 1 for none (default: from the dates)")
    add("--origins", **count, default=4, help="of the backtest (default: %(default)s)")
    add(
        "--interval",
        type=command.share,
        default=0.9,
        metavar="X",
        help="the band's coverage (default: %(default)s)",
    )
    add(
        "--out",
        metavar="FILE",
        help="write the forecast there as CSV, or save the forecaster if it ends in .dnm",
    )
    add("--plot", metavar="FILE", help="draw history, forecast and band: .png, .pdf or .svg")
    add("--json", action="store_true", help="print one JSON object instead")
    reading_flags.add_reading_flags(parser)
    flags.add_option_flags(parser, without=FOR_TABLES)
    return parser


def _describe(forecaster: Forecaster) -> str:
    history, panel = forecaster.history, forecaster.history.panel
    n_values, n_series = panel.counts.sum(), len(panel.ends)
    words = [
        f"{history.columns.target}: {n_values} values" + f" in {n_series} series" * (n_series > 1)
    ]
    if n_missing := panel.lengths.sum() - n_values:
        words.append(f"{n_missing} missing")
    if history.spacing is not None:
        words.append(f"{history.spacing} by {history.columns.time}")
    season = f"a season of {forecaster.season}" if forecaster.season > 1 else "no season"
    return ", ".join([*words, season])


def _report(forecaster: Forecaster, tested: Backtest | None, coverage: float) -> str:
    remarks = [
        f"The forecast takes {forecaster.trust:.0%} of the neuron's correction to the level, trend "
        "and season of the latest values."
    ]
    if tested is None:
        return output.wrap("The history is too short for a backtest, so the errors are unknown.")
    rows = [
        [title, *(output.figure(scores[name]) for scores in tested.scores.values())]
        for name, title in _TITLES.items()
    ]
    origins, back = (
        counted(len(tested.steps_back), "origin"),
        ", ".join(map(str, tested.steps_back)),
    )
    heading = f"backtest on {tested.n_values} values from {origins}, {back} steps before the end"
    remarks.insert(0, f"The {100 * coverage:g}% band held {tested.coverage:.0%} of those values.")
    table = output.format_table([["", *tested.scores], *rows])
    return f"{output.wrap(heading)}\n{table}\n\n{output.wrap(' '.join(remarks))}"


def _as_csv(frame: TableLike) -> str:
    from numba_dnm.cli.predict_output import as_cells
    from numba_dnm.reading.sheet import pa

    texts = [[name, *_texts(frame[name])] for name in frame]
    columns = [as_cells(pa.array(column, pa.string())).to_pylist() for column in texts]
    return "".join(",".join(row) + "\n" for row in zip(*columns, strict=True))


def _texts(column: TableLike) -> list[str]:
    if column.dtype.kind == "f":
        return [f"{value:.10g}" for value in column.to_numpy() + 0.0]
    return list(column.astype(str))


def main(argv: Sequence[str] | None = None) -> None:
    args = make_parser().parse_args(argv)
    _check(args)
    from numba_dnm.cli.series_file import read_series_file  # it needs the `files` extra

    options = resolve_options({"random_state": 0, **flags.given_options(args)})
    frame, columns, notes = read_series_file(args)
    history, horizon, coverage = (
        read_history(frame, args.horizon, columns),
        args.horizon,
        args.interval,
    )
    if (is_brief := history.panel.counts < FEWEST_VALUES).any() and not is_brief.all():
        more = f", like {is_brief.sum() - 1} more" * bool(is_brief.sum() > 1)
        first = history.label(int(is_brief.argmax()))
        notes.append(f"{first} has under {FEWEST_VALUES} values{more}: its forecast is a guess")
    for text in notes:
        output.note(output.wrap(as_flags(text)))
    with output.progress_bar("training") as bar:
        forecaster = fit_history(history, horizon, args.season, options, bar)
    results = forecaster.predict(history.panel, coverage)
    with output.progress_bar("backtesting") as bar:
        tested = backtest(
            history,
            horizon,
            args.season,
            options,
            baseline_season=forecaster.season,
            n_origins=args.origins,
            coverage=coverage,
            callback=bar,
        )

    forecast, saves = as_given(history, results), str(args.out).lower().endswith(".dnm")
    if saves:
        forecaster.save(args.out)
    elif args.out:
        write_text(args.out, _as_csv(forecast))
    if args.plot:
        from numba_dnm.forecasting.picture import plot_forecast

        plot_forecast(args.plot, history, results, coverage, forecaster.season)
    if args.json:
        listed = {
            name: cells.tolist() if cells.dtype.kind in "fi" else _texts(cells)
            for name, cells in forecast.items()
        }
        summary = {"season": forecaster.season, "trust": forecaster.trust}
        output.print_json(summary | {"backtest": tested and tested._asdict(), "forecast": listed})
        return
    report = f"{output.wrap(_describe(forecaster))}\n\n{_report(forecaster, tested, coverage)}"
    print(report)
    if saves or not args.out:
        print(flush=True)
        sys.stdout.buffer.write(_as_csv(forecast).encode())


def _check(args: argparse.Namespace) -> None:
    """Refuse what would fail only after the work is done."""
    check_count("horizon", args.horizon)
    check_coverage(args.interval)
    command.check_output(args.out, reading_flags.input_paths(args.data))
    command.check_output(args.plot, reading_flags.input_paths(args.data))
    if args.out and args.out.lower().endswith(
        (".xlsx", ".xls", ".parquet", ".png", ".pdf", ".svg")
    ):
        raise ValueError("--out writes CSV, or a forecaster if its name ends in .dnm")
    if args.plot:
        from numba_dnm.plots import style

        style.format_of(args.plot)


if __name__ == "__main__":
    command.run(main)
