"""Orders, dominators and loops of a control-flow graph."""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from polycl.ir.diagnostics import InputError

try:
    import rustworkx
except ImportError:
    raise InputError.at(None, "LLVM IR needs rustworkx: install polycl's extra 'llvm'") from None

N = TypeVar("N", bound=Hashable)


class Graph(Generic[N]):
    """What `entry` reaches. `order` is its reverse postorder."""

    def __init__(self, entry: N, successors: Callable[[N], Sequence[N]]) -> None:
        self.successors = successors
        self.order = self._postorder(entry)[::-1]
        self.number = {node: at for at, node in enumerate(self.order)}
        self.predecessors: dict[N, list[N]] = {node: [] for node in self.order}
        for node in self.order:
            for successor in successors(node):
                self.predecessors[successor].append(node)

    def _postorder(self, entry: N) -> list[N]:
        done, seen, path = [], {entry}, [(entry, [*self.successors(entry)])]
        while path:
            rest = path[-1][1]
            if not rest:
                done.append(path.pop()[0])
            elif (successor := rest.pop()) not in seen:
                seen.add(successor)
                path.append((successor, [*self.successors(successor)]))
        return done

    def goes_back(self, source: N, target: N) -> bool:
        return self.number[target] <= self.number[source]

    def dominators(self) -> dict[N, N]:
        """Each node's immediate dominator. The entry is its own."""
        graph, number = rustworkx.PyDiGraph[N, None](), self.number
        graph.add_nodes_from(self.order)
        edges = [(number[n], number[s]) for n in number for s in self.successors(n)]
        graph.add_edges_from_no_data(edges)
        parents = rustworkx.immediate_dominators(graph, 0)
        return {node: self.order[parents.get(at, 0)] for node, at in number.items()}

    def irreducible_edges(self) -> set[tuple[N, N]]:
        """The edges that lead back into a cycle which has another entry."""
        parents, found = self.dominators(), set()
        for target in self.order:
            for source in (p for p in self.predecessors[target] if self.goes_back(p, target)):
                above = source
                while self.number[above] > self.number[target]:
                    above = parents[above]
                if above != target:
                    found.add((source, target))
        return found

    def loops(self) -> dict[N, set[N]]:
        """The natural loops by their headers, outer loops first. No edge may be irreducible."""
        found = {}
        for header in self.order:
            if pending := [p for p in self.predecessors[header] if self.goes_back(p, header)]:
                found[header] = members = {header}
                while pending:
                    if (node := pending.pop()) not in members:
                        members.add(node)
                        pending += self.predecessors[node]
        return found
