"""What an export says about the file that it wrote."""

from dataclasses import dataclass, field

from numba_dnm.export.c_size import Footprint, size_lines
from numba_dnm.export.known_rows import CLOSE_ENOUGH
from numba_dnm.export.precision import Precision


@dataclass(frozen=True, repr=False)
class ExportReport:
    """It prints as the command's output does.

    Attributes
    ----------
    path, title : str
    precision : Precision
        The columns' type. Its `reason` says why a smaller one would not do.
    footprints : dict of Footprint
        For a header, by board: the bytes of `flash` and `stack` that predicting takes.
    agreement : float or None
        For a fixed-point header, the fraction of the checked rows that get the library's
        prediction.
    is_synthetic : bool
        Whether those rows were synthetic, since `self_test` gave none. Then `agreement` is no
        estimate for real rows.
    """

    path: str
    title: str
    precision: Precision
    footprints: dict[str, Footprint] = field(default_factory=dict)
    agreement: float | None = None
    row_count: int = 0
    is_synthetic: bool = False
    has_tolerance: bool = False  # a regression model's predictions need only be close

    def __repr__(self) -> str:
        lines = [f"Wrote {self.path}: {self.title}."]
        if self.precision.reason and not self.path.lower().endswith(".py"):
            lines.append(f"It takes {self.precision.c_type}, because {self.precision.reason}.")
        if self.agreement is not None:
            within = f", to {CLOSE_ENOUGH:.0%} of the target's scale," * self.has_tolerance
            rows = f"{self.row_count:,} {'synthetic' if self.is_synthetic else 'given'} rows"
            lines.append(f"It agrees with the library{within} on {self.agreement:.1%} of {rows}.")
        elif self.precision.is_whole:
            lines.append("On the values that its integers stand for, it is exactly the library.")
        if self.precision.is_whole and (self.is_synthetic or self.agreement is None):
            lines.append(
                "Agreement on real rows was not measured: in Python, pass them as self_test."
            )
        return "\n".join(lines + size_lines(self.footprints))
