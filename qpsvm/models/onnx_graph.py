"""A small builder of ONNX graphs, in which a value is the name of a node's output."""

from typing import Any

import numpy as np

from qpsvm.base.errors import InputError, import_extra

PRODUCER = "qpsvm"
# The oldest operator set that has all that we use, so that older runtimes can load the graph.
_OPSET, _IR_VERSION = 13, 7
# One protocol buffer holds at most 2 GiB. The rest is left for the nodes.
_LARGEST_BYTES = 2_000_000_000


class Graph:
    def __init__(self) -> None:
        self._onnx = import_extra("onnx", "onnx")
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._n_bytes = 0

    def input(self, name: str, dtype: Any, n_columns: int) -> str:
        self._inputs.append(self._described(name, dtype, [n_columns]))
        return name

    def output(self, name: str, value: str, dtype: Any, row_shape: list[int]) -> None:
        self._nodes.append(self._onnx.helper.make_node("Identity", [value], [name]))
        self._outputs.append(self._described(name, dtype, row_shape))

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """Add a node. An operand is a value, or else numbers that become a constant."""
        names = [x if isinstance(x, str) else self.constant(x) for x in operands]
        result = f"{operator.lower()}_{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, names, [result], **attributes))
        return result

    def constant(self, values: Any) -> str:
        array = np.asarray(values)
        self.check_room(array.nbytes)
        self._n_bytes += array.nbytes
        name = f"constant_{len(self._constants)}"
        array = array.astype(object) if array.dtype.kind == "U" else array
        self._constants.append(self._onnx.numpy_helper.from_array(array, name))
        return name

    def check_room(self, n_bytes: int) -> None:
        if self._n_bytes + n_bytes > _LARGEST_BYTES:
            raise InputError(
                "This model needs more than the 2 GB that an ONNX file holds, since ONNX stores "
                "it densely. Export it to LIBSVM's format, which is sparse."
            )

    def as_float64(self, value: str) -> str:
        return self.apply("Cast", value, to=self._onnx.TensorProto.DOUBLE)

    def columns(self, value: str, indices: Any) -> str:
        """As `value[:, indices]` in NumPy."""
        return self.apply("Gather", value, np.asarray(indices, dtype=np.int64), axis=1)

    def row_sums(self, value: str) -> str:
        """As `value.sum(axis=1, keepdims=True)` in NumPy."""
        return self.apply("ReduceSum", value, [1])

    def serialised(self, metadata: dict[str, str]) -> bytes:
        helper = self._onnx.helper
        graph = helper.make_graph(self._nodes, "svm", self._inputs, self._outputs, self._constants)
        model = helper.make_model(
            graph,
            producer_name=PRODUCER,
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
        )
        helper.set_model_props(model, metadata)
        return model.SerializeToString()

    def _described(self, name: str, dtype: Any, row_shape: list[int]) -> Any:
        dtype = np.dtype(object if np.dtype(dtype).kind == "U" else dtype)
        element_type = self._onnx.helper.np_dtype_to_tensor_dtype(dtype)
        return self._onnx.helper.make_tensor_value_info(name, element_type, ["rows", *row_shape])
