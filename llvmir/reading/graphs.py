"""Orders, dominators and loops of a control-flow graph."""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

N = TypeVar("N", bound=Hashable)


class Graph(Generic[N]):
    """What `entry` reaches. `order` has each node before its successors, back edges aside."""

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
        parents, is_settled = {self.order[0]: self.order[0]}, False

        def common(a: N, b: N) -> N:
            while a != b:
                a, b = (parents[a], b) if self.number[a] > self.number[b] else (a, parents[b])
            return a

        while not is_settled:
            is_settled = True
            for node in self.order[1:]:
                parent, *others = (p for p in self.predecessors[node] if p in parents)
                for other in others:
                    parent = common(parent, other)
                is_settled &= parents.get(node) == parent
                parents[node] = parent
        return parents

    def irregular_edges(self) -> set[tuple[N, N]]:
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
        """The nodes of each loop by its header, outer loops first. No edge may be irregular."""
        found = {}
        for header in self.order:
            if pending := [p for p in self.predecessors[header] if self.goes_back(p, header)]:
                found[header] = members = {header}
                while pending:
                    if (node := pending.pop()) not in members:
                        members.add(node)
                        pending += self.predecessors[node]
        return found
