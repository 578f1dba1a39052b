"""A study's folder: one self-contained page, and each figure and table as files of its own."""

import base64
import html
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from numba_dnm._util.version import VERSION
from numba_dnm._util.writing import write_text
from numba_dnm.plots import panels, ranks, runs, vanishing
from numba_dnm.plots.runs import Picture
from numba_dnm.plots.series import Results, Series
from numba_dnm.study import latex, score_sheets, sheets
from numba_dnm.study.experiment import Cell
from numba_dnm.study.folder import FIGURES, PAGE, TABLES
from numba_dnm.study.results import Study
from numba_dnm.study.sheet import Sheet, as_csv

_IN_THE_PAPER = {
    "loss": "Figure 2",
    "accuracy": "Figures 3–6",
    "confusion": "Figure 7",
    "roc": "Figure 8",
    "pr": "Figure 8",
}
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: white; margin: 2em; }
p, li, figcaption { max-width: 55em; }
li { margin-bottom: 0.4em; }
h2 { margin-top: 2em; border-bottom: 1px solid #ccc; }
.wide { overflow-x: auto; }
table { border-collapse: collapse; font-size: 12px; font-variant-numeric: tabular-nums; }
th, td { padding: 1px 6px; text-align: right; }
td { white-space: nowrap; }
th { vertical-align: bottom; max-width: 9em; }
.words { text-align: left; white-space: normal; max-width: 36em; }
.first td { border-top: 1px solid #bbb; }
.paper { color: #666; font-style: italic; background: #f5f5f5; }
figure { margin: 2em 0; }
img { max-width: 100%; }
"""


def _results(cells: Sequence[Cell]) -> Results:
    results: dict[str, dict[str, list[Series]]] = {}
    for cell in cells:
        methods = results.setdefault(cell.study_set.name, {}).setdefault(cell.condition, [])
        tasks, outcomes = cell.finished()
        if cell.method.drawn and outcomes:
            methods.append(runs.series_of(cell.method.label, cell.study_set.data, tasks, outcomes))
    return results


def write_tables(folder: Path, tables: Sequence[Sheet]) -> None:
    """Each as CSV and in LaTeX parts, and a LaTeX document of them all."""
    for sheet in tables:
        write_text(folder / f"{sheet.name}.csv", as_csv(sheet.frame))
        parts = latex.parts(sheet)
        for name, text in parts.items():
            write_text(folder / f"{name}.tex", text)
        for number in itertools.count(len(parts) + 1):  # the parts of an earlier, longer table
            if not (stale := folder / f"{sheet.name}-{number}.tex").exists():
                break
            stale.unlink()
    write_text(folder / "all.tex", latex.document(tables))


def _figure(folder: Path, picture: Picture) -> str:
    png = base64.b64encode(picture.save(folder / FIGURES)).decode()
    twin = _IN_THE_PAPER.get(picture.name.split("-")[0])
    caption = html.escape(picture.caption + f" Compare the paper's {twin}." * bool(twin))
    width = round(105 * picture.figure.get_figwidth())
    return (
        f'<figure><img src="data:image/png;base64,{png}" width="{width}" alt="{picture.name}">'
        f"<figcaption>{caption}</figcaption></figure>"
    )


def _paragraph(text: str) -> str:
    return f"<p>{html.escape(text)}</p>"


def _body(folder: Path, study: Study, cells: Sequence[Cell]) -> Iterator[str | Sheet]:
    yield _paragraph(f"{sheets.protocol(study)} Made by numba_dnm {VERSION}.")
    for name, reason in study.skipped.items():
        yield _paragraph(f"Skipped {name}: {reason}.")
    yield "<h2>Findings</h2><ul>"
    yield from (f"<li>{html.escape(finding)}</li>" for finding in study.findings)
    yield "</ul><h2>Scores</h2>"
    yield from score_sheets.tables_4(study)
    yield from score_sheets.rank_tables(study)
    for condition, frame in study.ranks[study.ranks["datasets"] > 1].groupby(
        "condition", sort=False
    ):
        yield _figure(folder, ranks.critical_difference_picture(frame, condition))
    yield "<h2>Curves</h2>"
    if not all(cell.method.drawn for cell in cells):
        yield _paragraph("The tabular preset has epochs and a loss of its own, so it is not drawn.")
    looks = panels.looks_of(cell.method.label for cell in cells if cell.method.drawn)
    yield from (_figure(folder, picture) for picture in runs.pictures(_results(cells), looks))
    if any(cell.diagnoses for cell in cells):
        yield "<h2>Vanishing gradients</h2>"
        if len(study.theory):
            built_in = {init: looks[init] for init in study.theory["init"]}
            yield _figure(folder, vanishing.vanishing_picture(study.theory, built_in))
            yield sheets.theory_table(study)
        yield sheets.starts_table(study)
    yield "<h2>Data and options</h2>"
    yield sheets.table_2(study)
    yield sheets.table_3(study)


def write(folder: Path, study: Study, cells: Sequence[Cell]) -> None:
    """Fill a folder that `make_folder` made."""
    write_text(folder / TABLES / "runs.csv", as_csv(study.runs))
    blocks = list(_body(folder, study, cells))
    write_tables(folder / TABLES, [block for block in blocks if isinstance(block, Sheet)])
    title = html.escape(f"The dendritic neuron, by its option “{study.plan.varied}”")
    title = "A comparison of methods" if study.plan.named else title
    head = f'<meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>'
    texts = (block.as_html() if isinstance(block, Sheet) else block for block in blocks)
    body = "\n".join([f"<h1>{title}</h1>", *texts])
    page = f'<!doctype html>\n<html lang="en"><head>{head}</head>\n<body>\n{body}\n</body></html>\n'
    write_text(folder / PAGE, page)
