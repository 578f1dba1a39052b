"""Putting an ONNX graph together, one operator at a time."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from numba_dnm._util import extras

if TYPE_CHECKING:
    from onnx import NodeProto, TensorProto, ValueInfoProto

AXIS_0, AXIS_1 = np.array([0], np.int64), np.array([1], np.int64)
_OPSETS, _IR_VERSION = {"": 20, "ai.onnx.ml": 2}, 9  # the first with RegexFullMatch


def _is_lost_in_a_float(operand: ArrayLike) -> bool:
    """onnxruntime's optimizer takes such a constant for 0, and drops an Add or a Sub of it."""
    if isinstance(operand, str) or np.size(operand) != 1:
        return False
    return bool(0 < abs(np.asarray(operand).item()) < float(np.finfo(np.float32).tiny))


class Graph:
    """A value is known by its name. An operand that is not a name becomes a constant."""

    def __init__(self) -> None:
        self._onnx = extras.require("onnx", "onnx")
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []

    def _type(self, dtype: DTypeLike) -> int:
        return int(self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def _port(self, name: str, dtype: DTypeLike, shape: tuple[int, ...]) -> "ValueInfoProto":
        return self._onnx.helper.make_tensor_value_info(name, self._type(dtype), ["rows", *shape])

    def _operand(self, operand: ArrayLike) -> str:
        if isinstance(operand, str):
            return operand
        name = f"constant{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(operand), name))
        return name

    def input(self, name: str, dtype: DTypeLike, width: int) -> str:
        self._inputs.append(self._port(name, dtype, (width,)))
        return name

    def output(self, name: str, value: str, dtype: DTypeLike, *shape: int) -> None:
        self._nodes.append(self._onnx.helper.make_node("Identity", [value], [name], name))
        self._outputs.append(self._port(name, dtype, shape))

    def __call__(
        self, operator: str, *operands: ArrayLike, **attributes: int | str | list[bytes] | list[int]
    ) -> str:
        """An operator outside the main domain has its own before it, and a dot."""
        if operator in ("Add", "Sub") and _is_lost_in_a_float(last := operands[1]):
            operator, operands = (
                "Sum",
                (operands[0], np.negative(last) if operator == "Sub" else last),
            )
        domain, _, operator = operator.rpartition(".")
        name, inputs = f"{operator}{len(self._nodes)}", list(map(self._operand, operands))
        outputs = [name, f"{name}_counts"] if operator == "StringSplit" else [name]
        # Some onnxruntimes name the nodes that they fuse after these, and refuse two of one name.
        make_node = self._onnx.helper.make_node
        self._nodes.append(make_node(operator, inputs, outputs, name, domain=domain, **attributes))
        return name

    def cast(self, value: str, dtype: DTypeLike) -> str:
        return self("Cast", value, to=self._type(dtype))

    def take(self, value: ArrayLike, indices: ArrayLike, axis: int = 0) -> str:
        return self("Gather", value, np.asarray(indices, np.int64), axis=axis)

    def serialise(self, description: str, metadata: dict[str, str]) -> bytes:
        helper = self._onnx.helper
        graph = helper.make_graph(self._nodes, "dnm", self._inputs, self._outputs, self._constants)
        domains = sorted({node.domain for node in self._nodes})
        model = helper.make_model(
            graph,
            opset_imports=[helper.make_opsetid(domain, _OPSETS[domain]) for domain in domains],
            ir_version=_IR_VERSION,
            producer_name="numba_dnm",
            doc_string=description,
        )
        helper.set_model_props(model, metadata)
        return bytes(model.SerializeToString())
