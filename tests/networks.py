"""Networks of our own making, and their answers by brute force, which shares no code with the engine."""

import itertools
from dataclasses import dataclass

import numpy as np

from gibbs_core.read.models import Source
from gibbs_core.target.opening import open_target

# Late is "Storm or Strike", so a chain that moves one node at a time can never turn it on or off.
GATE = """
variable Storm { type discrete [ 2 ] { yes, no }; }
variable Strike { type discrete [ 2 ] { yes, no }; }
variable Late { type discrete [ 2 ] { yes, no }; }
variable Mood { type discrete [ 3 ] { good, fair, bad }; }
probability ( Storm ) { table 0.3, 0.7; }
probability ( Strike ) { table 0.2, 0.8; }
probability ( Late | Storm, Strike ) {
  (no, no) 0, 1;
  default 1, 0;
}
probability ( Mood | Late ) {
  (yes) 0, 0.4, 0.6;
  (no) 0.5, 0.3, 0.2;
}
"""


def network(text, **evidence):
    return open_target(Source("net.bif", "network", text, evidence=tuple(evidence.items())))


@dataclass
class Generated:
    """Node k is named Nk, and its states s0, s1, ... `state` is a possible one."""

    parents: list
    tables: list
    state: list

    @classmethod
    def of(cls, seed, count, reach=6, zeros=0.25):
        rng, parents, tables, state = np.random.default_rng(seed), [], [], []
        for k in range(count):
            own = rng.permutation(np.arange(max(k - reach, 0), k))[: rng.integers(4)].tolist()
            shape = (*(tables[j].shape[-1] for j in own), rng.integers(2, 5))
            table = (0.1 + rng.random(shape)) * (rng.random(shape) > zeros)
            table[..., -1] += ~table.any(axis=-1)
            parents.append(own)
            tables.append(table / table.sum(axis=-1, keepdims=True))
            state.append(rng.choice(shape[-1], p=tables[k][tuple(state[j] for j in own)]))
        return cls(parents, tables, state)

    @property
    def text(self):
        lines = []
        for k in reversed(range(len(self.tables))):
            table, given = self.tables[k], " | " + ", ".join(f"N{j}" for j in self.parents[k])
            states = ", ".join(f"s{j}" for j in range(table.shape[-1]))
            lines += [f"variable N{k} {{ type discrete [ {table.shape[-1]} ] {{ {states} }}; }}"]
            lines += [f"probability ( N{k}{given if self.parents[k] else ''} ) {{"]
            for row in itertools.product(*map(range, table.shape[:-1])):
                head = f"({', '.join(f's{j}' for j in row)})" if row else "table"
                lines += [f"  {head} {', '.join(map(str, table[row].tolist()))};"]
            lines += ["}"]
        return "\n".join(lines)

    def target(self, seen):
        return network(self.text, **{f"N{k}": f"s{self.state[k]}" for k in seen})

    def joint(self, seen):
        """Given that those nodes are as in `state`."""
        grid = np.indices([table.shape[-1] for table in self.tables], sparse=True)
        cells = 1.0
        for k, table in enumerate(self.tables):
            cells = cells * table[tuple(grid[j] for j in (*self.parents[k], k))]
            cells = cells * (grid[k] == self.state[k] if k in seen else 1)
        return cells / cells.sum()

    def margin(self, seen, *names):
        return np.einsum(self.joint(seen), range(len(self.tables)), [int(name[1:]) for name in names])
