"""Prints a graph, one operation to a line."""

from __future__ import annotations

from collections.abc import Iterator

from gradlint.ir.nodes import Frame, Graph, Node
from gradlint.ops import Op


def graph_lines(graph: Graph) -> Iterator[str]:
    """Yield lines such as `%2 = sum(%1, axis=-1)  # total, line 7`."""
    numbers = {node: number for number, node in enumerate(graph.nodes, 1)}

    def reference(node: Node) -> str:
        if node in numbers:
            return f"%{numbers[node]}"
        if node.op is Op.CONSTANT:
            return node.frame.module.text(node.syntax) if _is_huge(node) else repr(node.value)
        return node.name or node.label or node.op.value

    frame = None
    for node in graph.nodes:
        indent = "  " * node.frame.depth
        if node.frame is not frame:
            yield f"{indent}{title(frame := node.frame)}:"
        options = node.options.passed.items()
        arguments = [
            *map(reference, node.inputs),
            *(f"{k}={reference(v.node)}" for k, v in options),
        ]
        notes = (
            node.op in (Op.CALL, Op.ATTRIBUTE) and node.label,
            node.name,
            f"line {node.syntax.lineno}",
            node.branch
            and f"{'if' if node.branch.holds else 'unless'} {reference(node.branch.condition)}",
            node.tapes is None and "no gradient",
        )
        comment = ", ".join(each for each in notes if isinstance(each, str))
        yield f"{indent}  {reference(node)} = {node.op}({', '.join(arguments)})  # {comment}"


def title(frame: Frame) -> str:
    return frame.function.qualified_name if frame.function else "<module>"


def _is_huge(constant: Node) -> bool:
    """Python refuses to print an integer of thousands of digits."""
    return isinstance(constant.value, int) and constant.value.bit_length() > 1000
