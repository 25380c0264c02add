"""Lowers the attributes and methods of tensors, and of values that may be tensors."""

from __future__ import annotations

import ast
from abc import ABC

from gradlint.frameworks import (
    ARRAY_ATTRIBUTES,
    ARRAY_METHODS,
    OBJECT_METHODS,
    TORCH_METHODS,
    conventions,
)
from gradlint.frameworks.jax import JAX
from gradlint.frameworks.ops import UNKNOWNS, Op
from gradlint.frameworks.python import FINFO
from gradlint.frameworks.table import Row
from gradlint.frameworks.torch import TORCH
from gradlint.ir.decisions import default_of
from gradlint.ir.nodes import Kind, Node, Syntax
from gradlint.lower.calls import Calls
from gradlint.lower.signatures import parse_signature
from gradlint.lower.values import Argument, Call, Instance, Items, Value

_DESCRIPTIONS = frozenset({"dtype", "device", "requires_grad", "is_cuda"})
_TORCH_KEYWORDS = frozenset({"dim", "keepdim", "unbiased"})
# Lists, sets, strings and layers have these too.
_AMBIGUOUS_METHODS = frozenset({"add", "sub", "split", "sort", "to", "type", "cuda", "cpu", "t"})


class Methods(Calls, ABC):
    def node_attribute(self, owner: Node, name: str, syntax: Syntax) -> Value:
        if owner.op is Op.FINFO and name in FINFO:
            node = self.emit(Op.FINFO, (), syntax)
            node.value, node.label = FINFO[name], name
            return node
        if name in ARRAY_ATTRIBUTES:
            if name == "shape":
                self.hint(owner, Kind.ARRAY_LIKE)
            call = Call(syntax, (Argument(owner),))
            return self.apply_row(ARRAY_ATTRIBUTES[name], call, name) or owner
        node = self.emit(Op.SIZE if name in _DESCRIPTIONS else Op.ATTRIBUTE, (owner,), syntax)
        node.label = name
        if name == conventions.GRADIENT_ATTRIBUTE:
            self.graph.reads_gradients.add(self.frame)
            return self.emit(Op.DETACH, (node,), syntax)
        return node

    def call_method(self, receiver: Argument, name: str, call: Call) -> Value:
        owner = receiver.value
        if isinstance(owner, Node):
            result = self._call_node_method(owner, receiver, name, call)
            return result or self.unknown_call(owner, call, name)
        if isinstance(owner, Items) and name in ("append", "extend") and len(call.positional) == 1:
            return self._grow(owner, receiver.syntax, name, call)
        if isinstance(owner, Instance) and name in conventions.ATTRIBUTE_SETTERS:
            return self._set_attribute(owner, name, call)
        return self.call(self.object_attribute(owner, name, call.syntax), call)

    def _call_node_method(
        self, owner: Node, receiver: Argument, name: str, call: Call
    ) -> Value | None:
        whole = call.with_receiver(receiver)
        if row := OBJECT_METHODS.get(owner.op, {}).get(name):
            return self.apply_row(row, whole, name)
        if name == "set" and owner.op is Op.INDEX and owner.inputs[0].label == "at":
            return self._at_set(owner, call)
        in_place = name.endswith("_") and not name.endswith("__")
        row = self._method_row(owner, name, call)
        if row is None and in_place:
            row = self._method_row(owner, name[:-1], call)
        result = self.apply_row(row, whole, name) if row else None
        if row and isinstance(result, Node):
            if row.framework is None:
                self.hint(owner, Kind.ARRAY_LIKE)
            if in_place:
                result.in_place = True
                self.graph.pure_calls.discard(call.syntax)
                self.rebind(receiver.syntax, result)
        return result

    def _method_row(self, owner: Node, name: str, call: Call) -> Row | None:
        module = self.frame.module
        in_torch = TORCH in module.frameworks or not (
            module.frameworks or module.uses_foreign_arrays
        )
        row = TORCH_METHODS.get(name) if in_torch else None
        if name in ARRAY_METHODS and (row is None or _TORCH_KEYWORDS.isdisjoint(call.keywords)):
            if row is not None and module.framework is TORCH:
                return row._replace(framework=None)  # PyTorch's signature, but it may be NumPy
            return ARRAY_METHODS[name]
        if row is None:
            return None
        signature = parse_signature(row.signature)
        if signature.rest is None and len(call.positional) >= len(signature.positional):
            return None
        if owner.op in UNKNOWNS and owner.kind is not Kind.TENSOR and owner not in self.graph.hints:
            if name in _AMBIGUOUS_METHODS:
                return row._replace(framework=None) if name in ("to", "cuda", "cpu") else None
            if name == "norm" and call.positional and not _is_literal(call.positional[0].value):
                return None  # a layer called `norm`
        return row

    def _at_set(self, selection: Node, call: Call) -> Node | None:
        """Lower JAX's `x.at[index].set(value)`."""
        at, index = selection.inputs
        if not call.positional or not at.inputs:
            return None
        operands = [Argument(index, selection.operand_syntax(1)), call.positional[0]]
        node = self.operate(Op.FILL, [*operands, Argument(at.inputs[0])], call.syntax)
        node.framework = JAX
        return node

    def _grow(self, items: Items, receiver: Syntax | None, method: str, call: Call) -> Node:
        added = call.positional[0].value
        # The list may have other names, which do not see it grow.
        self.escape(added, call.syntax)
        new = self.element(added, call.syntax) if method == "extend" else added
        self.rebind(receiver, self.samples([*items.values, new], call.syntax))
        return self.constant(None, call.syntax)

    def _set_attribute(self, instance: Instance, method: str, call: Call) -> Node:
        if len(call.positional) >= 2:
            name, value = (argument.value for argument in call.positional[:2])
            if isinstance(name, Node) and isinstance(name.value, str):
                if method == "register_buffer":
                    value = self.operate(Op.DETACH, [Argument(value)], call.syntax)
                self.assign(instance.attributes, name.value, value)
        return self.constant(None, call.syntax)

    def rebind(self, place: Syntax | None, value: Value) -> None:
        """Make a variable or attribute hold `value`, after it was changed in place."""
        while (
            isinstance(place, ast.Call)
            and isinstance(place.func, ast.Attribute)
            and place.func.attr.endswith("_")
        ):
            place = place.func.value
        if isinstance(place, ast.Name) and self.scope is not None:
            self.assign(self.scope, place.id, value)
        elif isinstance(place, ast.Attribute) and isinstance(place.value, ast.Name):
            owner = self.lookup(place.value.id, place)
            if isinstance(owner, Instance):
                self.assign(owner.attributes, place.attr, value)
            self.escape(value, place)
        elif isinstance(place, ast.Subscript):
            self.escape(value, place)


def _is_literal(value: Value) -> bool:
    return isinstance(value, Node) and default_of(value).op in (Op.CONSTANT, Op.TO_NUMBER)
