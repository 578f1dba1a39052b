"""Write a saved model or rules as a C header, a Python file or an ONNX graph."""

from collections.abc import Sequence

from numba_dnm._util.writing import printable
from numba_dnm.cli import command
from numba_dnm.export import export
from numba_dnm.export.blueprint import PRECISIONS
from numba_dnm.model import load_predictor


def make_parser() -> command.Parser:
    parser = command.Parser("numba_dnm.export", __doc__)
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from train --out or explain --out")
    add("out", metavar="OUT", help="the file to write; .h, .py or .onnx sets the format")
    add("--name", help="what every name in the header starts with (default: the name of OUT)")
    add("--precision", choices=PRECISIONS, default="auto",
        help="the columns' type; int is for C (default: float, unless too coarse)")  # fmt: skip
    add("--self-test", action="store_true", help="add NAME_self_test(), to run on the board")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    args = make_parser().parse_args(argv)
    command.check_output(args.out, [args.model])
    options = {"name": args.name, "precision": args.precision, "self_test": args.self_test}
    for line in str(export(load_predictor(args.model), args.out, **options)).split("\n"):
        print(printable(line))


if __name__ == "__main__":
    command.run(main)
