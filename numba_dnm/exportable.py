"""The `export` method of models and rules, which loads the exporters only when it is called."""

from typing import TYPE_CHECKING

from numba_dnm._util.types import PathLike, TableLike
from numba_dnm.models.predictor import PrecisionName, Predictor

if TYPE_CHECKING:
    from numba_dnm.export import ExportReport


class Exportable(Predictor):
    def export(
        self,
        path: PathLike,
        *,
        name: str | None = None,
        precision: PrecisionName = "auto",
        self_test: bool | TableLike = False,
    ) -> "ExportReport":
        """Write code that predicts without numba_dnm.

        Parameters
        ----------
        path : str or path
            Its ending chooses a C header (.h), a Python file (.py) or an ONNX graph (.onnx).
        name : str, optional
            What every name in a header starts with; by default the file's.
        precision : {"auto", "float", "double", "int"}
            The type in which C and ONNX take the columns; "auto" is float where that will do.
            "int" gives a header that uses only whole numbers.
        self_test : bool or table of shape (n_rows, n_columns)
            Add a function to a header that checks it on made-up rows, or on these. With
            "int", the report's agreement is measured on these rows.

        Returns
        -------
        ExportReport
            Print it to see a header's flash and RAM, and how well whole numbers agree.
        """
        from numba_dnm.export import export

        return export(self, path, name=name, precision=precision, self_test=self_test)
