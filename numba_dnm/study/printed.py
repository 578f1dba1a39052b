"""The figures that the paper prints. They are shown beside ours and feed nothing."""

from numba_dnm.datasets import POSITIVE
from numba_dnm.options import resolve
from numba_dnm.study.experiment import Cell

_TEST_SHARE, _LEARNING_RATES = 0.3, (0.01, 0.1)
# The paper varies these or is silent on them. Every other option must be as in its preset.
_FREE = (
    *("init", "b", "learning_rate", "optimizer", "beta_2", "epsilon", "batch_size", "shuffle"),
    *("revive", "task", "positive", "dtype", "device", "n_jobs", "random_state"),
)
ROWS = {"ionosphere": 351, "parkinsons": 195, "sonar": 208, "vertebral": 309}  # its Table 2

# Its Table 4, where nonneg is called "Proposed": these four on training rows, then test rows, t, p.
_METRICS = ("accuracy", "precision", "f1", "recall")
_TABLE_4 = """
ionosphere
random  .36±0   0±0     0±0     0±0       .35±0   0±0     0±0     0±0       135.65 1.51e-28
normal  .89±.18 .85±.29 .86±.29 .88±.3    .90±.18 .85±.29 .87±.29 .90±.3       .67 .51
he      .36±0   0±0     0±0     0±0       .35±0   0±0     0±0     0±0       135.65 1.51e-28
xavier  .71±.28 .56±.46 .57±.47 .59±.48   .71±.29 .56±.46 .58±.47 .59±.49     2.38 .03
nonneg  .98±.01 .98±.01 .99±.01 .99±.01   .94±.01 .92±.01 .95±.01 .99±.01

parkinsons
random  .73±.25 .68±.35 .73±.37 .78±.39   .7±.23  .67±.34 .71±.36 .74±.38     2.47 .02
normal  .90±.02 .93±.01 .93±.01 .94±.03   .88±.01 .92±.01 .92±.01 .92±.02      .77 .44
he      .62±.31 .52±.43 .55±.45 .58±.48   .6±.28  .51±.42 .53±.44 .55±.45     3.15 .01
xavier  .9±.02  .93±.01 .94±.01 .94±.02   .88±.02 .91±.03 .92±.01 .93±.03     1.60 .13
nonneg  .94±.01 .95±.01 .96±.01 .97±.01   .89±.02 .91±.03 .93±.01 .95±.02

sonar
random  .55±0   0±0     0±0     0±0       .51±0   0±0     0±0     0±0        11.43 1.10e-9
normal  .55±0   0±0     0±0     0±0       .51±0   0±0     0±0     0±0        11.43 1.10e-9
he      .55±0   0±0     0±0     0±0       .51±0   0±0     0±0     0±0        11.43 1.10e-9
xavier  .55±0   0±0     0±0     0±0       .51±0   0±0     0±0     0±0        11.43 1.10e-9
nonneg  .89±.04 .93±.02 .86±.05 .81±.08   .78±.07 .85±.07 .75±.09 .67±.12

vertebral
random  .84±.02 .87±.01 .88±.01 .87±.03   .84±.02 .91±.02 .90±.02 .89±.04      .39 .70
normal  .83±.01 .87±.01 .87±.01 .87±.02   .84±.01 .89±.01 .90±.01 .90±.01      .47 .64
he      .84±.01 .87±.01 .88±.01 .87±.03   .83±.01 .90±.01 .89±0   .89±.01     1.34 .20
xavier  .85±.01 .88±.01 .87±.01 .89±.02   .85±.02 .90±.01 .90±.01 .91±.03     -.38 .70
nonneg  .84±.01 .87±.01 .87±.02 .88±.04   .85±.03 .90±.01 .90±.02 .90±.03
"""


def table_4(dataset: str, init: str) -> dict[str, float]:
    """One row, under the study's column names. Empty where the paper has none."""
    blocks = (block.splitlines() for block in _TABLE_4.strip().split("\n\n"))
    rows = {(name, line.split()[0]): line for name, *lines in blocks for line in lines}
    if (dataset, init) not in rows:
        return {}
    scores = [f"{side}_{metric}" for side in ("train", "test") for metric in _METRICS]
    names = [*(name + part for name in scores for part in ("", "_sd")), "t", "p"]
    numbers = rows[dataset, init].replace("±", " ").split()[1:]
    return {f"paper_{name}": float(text) for name, text in zip(names, numbers, strict=False)}


def _follows_the_paper(cell: Cell) -> bool:
    data, paper = cell.study_set.data, vars(resolve({"preset": "paper"}))
    if not cell.study_set.from_paper or cell.method.estimator is not None:
        return False
    positive = None if data.target.classes is None else data.target.classes[data.target.positive]
    return positive == POSITIVE[cell.study_set.name] and all(
        abs(len(task.test) - _TEST_SHARE * len(data)) <= 1
        and not task.options.revive
        and isinstance(task.options.init, str)
        and isinstance(task.options.optimizer, str)
        and _LEARNING_RATES[0] <= task.options.learning_rate <= _LEARNING_RATES[1]
        and all(getattr(task.options, name) == paper[name] for name in paper.keys() - set(_FREE))
        for task in cell.tasks
    )


def beside(cell: Cell, baseline: Cell) -> dict[str, float]:
    """The paper's figures for these runs; none unless they have the paper's settings."""
    if not _follows_the_paper(cell):
        return {}
    row = table_4(cell.study_set.name, cell.tasks[0].options.init)
    if _follows_the_paper(baseline) and baseline.tasks[0].options.init == "nonneg":
        return row
    return {name: value for name, value in row.items() if name not in ("paper_t", "paper_p")}
