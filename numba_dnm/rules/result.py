"""Rules as users get them: a `RuleSet` that also prints, draws and exports itself."""

from typing import TYPE_CHECKING

from numba_dnm._util.extras import require
from numba_dnm._util.types import PathLike
from numba_dnm.exportable import Exportable
from numba_dnm.models import listing
from numba_dnm.models.rule_set import RuleSet

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Rules(RuleSet, Exportable):
    """A short list of hard rules that predicts as a model does. `Model.to_rules` makes one.

    Attributes
    ----------
    conditions : list of tuple of Condition
        One tuple for each rule.
    weights : ndarray of shape (n_outputs, n_rules)
    bias : ndarray of shape (n_outputs,)
    coverage, precision : ndarray of shape (n_rules,)
        On the training rows.
    scores : dict
        For "training" and "held-out": `rows`, `rules`, `model` and `agreement`.
    """

    def __str__(self) -> str:
        return listing.as_text(self)

    __repr__ = __str__

    @property
    def texts(self) -> list[str]:
        """Each rule as it is printed."""
        return [listing.rule_text(self, index) for index in range(len(self))]

    def to_frame(self) -> "DataFrame":
        """The rules as a table.

        Returns
        -------
        pandas.DataFrame with n_rules rows
            Indexed by the rules' numbers, from 1.
        """
        return (
            require("pandas", "files")
            .DataFrame(listing.as_records(self), columns=listing.fields(self))
            .set_index("rule")
        )

    def plot(self, path: PathLike | None = None) -> "Figure":
        """Draw the rules as a neuron.

        Parameters
        ----------
        path : str or path, optional
            A .png, .pdf or .svg file to write.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from numba_dnm.rules.picture import draw

        return draw(self, path)
