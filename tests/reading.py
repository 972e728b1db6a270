"""Reads a printed derivation as a student would, and checks each line against the joint. It shares no code with it."""

import itertools
import re
from functools import reduce
from types import SimpleNamespace

import numpy as np
from scipy import special, stats

from gibbs_core.algebra.evaluate import evaluate
from gibbs_core.model.cells import CONSTANT, DERIVED
from gibbs_core.model.graph import run_schedule
from tests.support import SCIPY, SEED

TOKEN = re.compile(r"(?:\d+(?:\.(?!\.)\d*)?|\.\d+)(?:[eE][-+]?\d+)?|[^\W\d](?:\w|\.(?!\.))*|%\*%|\.\.|[<>=!]=|\|\||\S")
BINDING = {"||": 1, "and": 2, **dict.fromkeys(["<", "<=", ">", ">=", "==", "!="], 3), "+": 4, "-": 4, "*": 5, "/": 5}
BINDING |= {"%*%": 7, ":": 8, "^": 9}
FOLDS = {"sum": sum, "count": sum, "prod": np.prod, "max": max, "min": min, "list": np.array}


def matmul(a, b):
    return np.outer(a, b) if isinstance(b, Row) else np.dot(np.asarray(a), np.asarray(b))


def log_at(law, x):
    return law.logpmf(x) if hasattr(law, "logpmf") else law.logpdf(x)


def _ordinal(cdf, location, *cuts):
    below = np.array([0, *cdf(np.array(cuts) - location), 1])
    return SimpleNamespace(
        cdf=lambda x: np.interp(np.floor(x), range(len(below)), below),
        logpmf=lambda x: np.log(np.diff(below)[int(x) - 1]),
    )


def _mixture(means, precisions, weights):
    each, shares = stats.norm(means, precisions**-0.5), weights / weights.sum()
    return SimpleNamespace(cdf=lambda x: shares @ each.cdf(x), logpdf=lambda x: np.log(shares @ each.pdf(x)))


class Row(np.ndarray):
    pass


LAWS = {
    "norm": lambda m, t: stats.norm(m, t**-0.5),
    "lnorm": lambda m, t: stats.lognorm(t**-0.5, scale=np.exp(m)),
    "t": lambda m, t, k: stats.t(k, m, t**-0.5),
    "logis": lambda m, t: stats.logistic(m, 1 / t),
    "dexp": lambda m, t: stats.laplace(m, 1 / t),
    "weib": lambda v, rate: stats.weibull_min(v, scale=rate ** (-1 / v)),
    "par": lambda a, c: stats.pareto(a, scale=c),
    "unif": SCIPY["uniform"],
    "gamma": SCIPY["gamma"],
    "invgamma": SCIPY["inverse gamma"],
    "exp": SCIPY["exponential"],
    "chisqr": stats.chi2,
    "beta": stats.beta,
    "pois": stats.poisson,
    "bern": stats.bernoulli,
    "bin": lambda p, n: stats.binom(n, p),
    "negbin": lambda p, r: stats.nbinom(r, p),
    "scaled.gamma": lambda s, k: stats.f(k, 1, scale=s**-2.0),
    "f": stats.f,
    "f.shifted": lambda n, m, location, t: stats.f(n, m, location, t**-0.5),
    "gen.gamma": lambda r, rate, b: stats.gengamma(r, b, scale=1 / rate),
    "nchisqr": stats.ncx2,
    "nt": lambda m, t, k: stats.nct(k, m * t**0.5, scale=t**-0.5),
    "gev": lambda m, s, k: stats.genextreme(-k, m, s),
    "gpar": lambda m, s, k: stats.genpareto(k, m, s),
    "geom": stats.geom,
    "geom0": lambda p: stats.geom(p, -1),
    "betabin": lambda a, b, n: stats.betabinom(n, a, b),
    "hyper": lambda n1, n2, m, odds: stats.nchypergeom_fisher(n1 + n2, n1, m, odds),
    "ordered.logit": lambda *args: _ordinal(special.expit, *np.hstack(args)),
    "ordered.probit": lambda *args: _ordinal(special.ndtr, *np.hstack(args)),
    "normmix": lambda *args: _mixture(*np.hstack(args).reshape(3, -1)),
}
FUNCTIONS = {
    **dict(zip("+-/^", (np.add, np.subtract, np.divide, np.float_power), strict=True)),
    "*": lambda a, b: np.where((a == 0) | (b == 0), 0.0, np.multiply(a, b))[()],
    **{sign: eval(f"lambda a, b: 1.0 * (a {sign} b)") for sign, binding in BINDING.items() if binding == 3},
    **{
        name: getattr(np, name)
        for name in [
            "exp",
            "log",
            "sqrt",
            "abs",
            "floor",
            "trunc",
            "sin",
            "cos",
            "tan",
            "sinh",
            "cosh",
            "tanh",
            "trace",
            "sort",
        ]
    },
    **{f"a{name}": getattr(np, f"arc{name}") for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]},
    **{f"p{name}": lambda x, *args, law=law: law(*args).cdf(x) for name, law in LAWS.items()},
    **{f"d{name}": lambda x, *args, law=law: np.exp(log_at(law(*args), x)) for name, law in LAWS.items()},
    **{f"logdensity.{name}": lambda x, *args, law=law: log_at(law(*args), x) for name, law in LAWS.items()},
    **{f"q{name}": lambda p, *args, law=law: law(*args).ppf(p) for name, law in LAWS.items()},
    "gammap": special.gammainc,
    "dround": lambda x, places: np.round(x, int(places)),
    "ranked": lambda v, k: np.sort(v)[int(k) - 1],
    "rank.of": lambda v, k: 1.0 * np.sum(v <= v[int(k) - 1]),
    "interp.lin": np.interp,
    "logdensity.cat": lambda k, w: np.log(w[int(k) - 1] / w.sum()),
    "dinterval": lambda x, cuts: 1.0 * np.sum(x > cuts),
    "order": lambda x: np.argsort(x, kind="stable") + 1.0,
    "rank": lambda x: stats.rankdata(x, "ordinal"),
    "trace": lambda x: np.trace(np.atleast_2d(x)),
    "||": max,
    "and": min,
    "%*%": matmul,
    ":": lambda a, b: np.arange(a, b + 1),
    "neg": np.negative,
    "!": lambda x: special.gamma(x + 1),
    "t": lambda x: x.T if x.ndim == 2 else x.view(Row),
    "c": lambda *args: np.hstack(args),
    "ifelse": lambda test, a, b: a if test else b,
    "max": lambda *args: max(args),
    "min": lambda *args: min(args),
    "mean": np.mean,
    "sd": lambda x: np.std(x, ddof=1),
    "length": np.size,
    "mod": np.mod,
    "round": lambda x: np.floor(x + 0.5),
    "inverse": lambda x: np.linalg.inv(x) if np.ndim(x) else 1 / x,
    "det": lambda x: np.linalg.det(np.atleast_2d(x)),
    "logdet": lambda x: np.log(np.linalg.det(np.atleast_2d(x))),
    "gamma": special.gamma,
    "lgamma": special.gammaln,
    "choose": special.binom,
    "phi": special.ndtr,
    "probit": special.ndtri,
    "ilogit": special.expit,
    "logit": special.logit,
    "cloglog": lambda p: np.log(-np.log1p(-p)),
}


class Parser:
    """A tree is a number, a name, or (operation, *parts)."""

    def __init__(self, text):
        self.tokens = [*TOKEN.findall(text), ""]

    def take(self, *wanted):
        return self.tokens.pop(0) if not wanted or self.tokens[0] in wanted else None

    def expr(self, least=0):
        left = ("neg", self.expr(6)) if self.take("-") else self.atom()
        while BINDING.get(self.tokens[0], -1) >= least:
            sign = self.take()
            left = sign, left, self.expr(BINDING[sign] + (sign != "^"))
        return left

    def atom(self):
        token = self.take()
        if token in "([":
            tree = self.expr() if token == "(" else self.fold("list", self.expr())
            assert self.take(")", "]")
        elif token[0] in "0123456789.":
            tree = float(token)
        elif self.take("("):
            args = self.listed(")")
            tree = self.fold(token, *args) if token in FOLDS and len(args) == 1 else (token, *args)
            assert self.take(")"), self.tokens
        else:
            tree = token
        if self.take("["):
            tree = "[", tree, *self.listed("]")
            assert self.take("]")
        return ("!", tree) if self.take("!") else tree

    def listed(self, end):
        args = []
        while not args or self.take(","):
            words = len(list(itertools.takewhile(lambda token: token[:1].isalpha(), self.tokens)))
            if self.tokens[words] == "=":
                del self.tokens[: words + 1]
            args.append(None if self.tokens[0] in (",", end) else self.expr())
        return args

    def fold(self, kind, body):
        loops = []
        while self.take("," if loops else "for"):
            name, _, low, _, high = self.take(), self.take(), self.expr(), self.take(), self.expr()
            loops.append((name, low, high))
        return "fold", kind, body, loops, self.expr() if self.take("if") else 1.0


def parsed(text):
    parser = Parser(text)
    tree = parser.expr()
    assert parser.tokens == [""], (text, parser.tokens)
    return tree


def implied(tree, names):
    """The counters that have no range, with the lengths of the axes that they index."""
    if not isinstance(tree, tuple):
        return {}
    found = reduce(dict.__or__, (implied(part, names) for part in tree[1:]), {})
    if tree[0] == "[" and isinstance(tree[1], str):
        found |= {
            i: np.shape(names[tree[1]])[k] for k, i in enumerate(tree[2:]) if isinstance(i, str) and i not in names
        }
    return found


def passes(tree, names):
    _, _, body, loops, condition = tree
    loops = loops or [(name, 1.0, float(size)) for name, size in implied(("", body, condition), names).items()]
    found = [names]
    for name, low, high in loops:
        found = [own | {name: k} for own in found for k in np.arange(value(low, own), value(high, own) + 1)]
    return [own for own in found if value(condition, own)]


def value(tree, names):
    if not isinstance(tree, tuple):
        return np.float64(tree) if isinstance(tree, float) else names[tree]
    op, *parts = tree
    if op == "fold":
        items = [value(parts[1], own) for own in passes(tree, names)]
        return FOLDS[parts[0]](items or [{"prod": 1.0, "max": -np.inf, "min": np.inf}.get(parts[0], 0.0)])
    if op in ("observed", "needed"):
        return value(("[", f"{parts[0][1]} counts", *parts[0][2:]), names)
    if op == "and" and not value(parts[0], names):
        return 0.0
    if op != "[":
        return FUNCTIONS[op](*(value(part, names) for part in parts))
    array = value(parts[0], names)
    for axis, index in reversed(list(enumerate(parts[1:]))):
        if index is not None:
            places = np.round(value(index, names)).astype(int) - 1
            assert np.all(places >= 0), tree
            array = np.take(array, places, axis)
    return array


def log(tree, names):
    """Of its size, without underflow."""
    op, *parts = tree if isinstance(tree, tuple) else (None,)
    if op == "fold" and parts[0] == "prod":
        return _total([log(parts[1], own) for own in passes(tree, names)])
    if op in ("*", "/"):
        return _total([log(parts[0], names), log(parts[1], names) * (1 if op == "*" else -1)])
    if op == "^":
        return FUNCTIONS["*"](log(parts[0], names), value(parts[1], names))
    if op in ("exp", "gamma", "!"):
        inside = value(parts[0], names)
        return inside if op == "exp" else special.gammaln(inside + (op == "!"))
    return np.log(np.abs(value(tree, names)))


def _total(logs):
    return -np.inf if -np.inf in logs else sum(logs)


FAMILIES = {name.title().replace(" ", "").replace("-", ""): law for name, law in SCIPY.items()}


def log_of_family(text, x, names):
    """'3 + 2*Beta(...) truncated to (0, 1)', at x."""
    text, _, limits = text.partition(" truncated to ")
    if limits:
        low, high = (value(e, names) for e in parsed(f"c({limits[1:-1].replace('..', ', ')})")[1:])
        if not low <= x <= high:
            return -np.inf
    call = re.search(
        r"(sqrt\()?\b(" + "|".join([*FAMILIES, "Dirichlet", "Wishart", "MultivariateNormal"]) + r")\(", text
    )
    shift, end = (value(parsed(f"{text[: call.start()]}{k}"), names) for k in (0, 1))
    tree, x = parsed(text[call.start() :]), (x - shift) / (end - shift)
    title, *args = tree[1] if call[1] else tree
    args = [value(arg, names) for arg in args]
    if title == "Dirichlet":
        return ((args[0] - 1) * np.log(x)).sum()
    if title == "Wishart":
        return stats.wishart(args[1], np.linalg.inv(args[0])).logpdf(x)
    if title == "MultivariateNormal":
        return stats.multivariate_normal(args[0], np.linalg.inv(args[1]) if "precision" in text else args[1]).logpdf(x)
    if title == "Exponential" and limits:
        return -args[0] * x
    law = FAMILIES[title](*args)
    return law.logpdf(x**2) + np.log(x) if call[1] else log_at(law, x)


def names_at(target, page, state, address):
    graph = target.model.graph
    names = {"pi": np.pi, "inf": np.inf}
    for name, array in graph.cells.arrays.items():
        names[name] = state[array.addresses].reshape(array.shape)[()]
        names[f"{name} counts"] = ~graph.apart[array.addresses].reshape(array.shape)
    names |= {name: evaluate(e, names) for name, e in target.model.definitions.items() if e.names <= names.keys()}
    array = graph.cells.array_at(address)
    if array.shape and "[" in page.node:
        letters = page.node.partition("[")[2][:-1].split(",")
        names |= {c: k + 1.0 for c, k in zip(letters, np.unravel_index(address - array.base, array.shape), strict=True)}
    for line in (*page.definitions[::-1], *page.working):
        name, _, formula = line.text.partition(" = ")
        if re.fullmatch(r"[\w.]+", name) and name not in names:
            names[name] = value(parsed(formula), names)
    return names


def log_of_line(text, x, names):
    if " ~ " in text:
        return log_of_family(text.partition(" ~ ")[2], x, names)
    return log(parsed(text.partition(" ∝ ")[2]), names)


def trials(target, address, states):
    """The first state, with the node at several values, and the joint's log density at each."""
    graph = target.model.graph
    own, schedule = graph.node_of == graph.node_of[address], graph.schedule(np.flatnonzero(graph.kind == DERIVED))
    here = states[0][address]
    nearby = here + np.array([1, -1, 2, -2]) if graph.ranges.integer[address] else here * np.array([0.9, 1.07]) + 0.003
    domain = graph.declared[address].domain if address in graph.declared else None
    found = []
    for x in [*(state[own] for state in states), *([] if own.sum() > 1 else nearby)]:
        state = states[0].copy()
        state[own] = x
        if not graph.ranges.low[address] <= state[address] <= graph.ranges.high[address]:
            continue
        if domain and not domain.holds(state[address], target.values):
            continue
        run_schedule(schedule, state)
        logs = []
        for plate in graph.random:
            owners = graph.node_of[plate.targets]
            counted = owners == graph.node_of[address] if graph.apart[address] else ~graph.apart[owners]
            logs.append(np.broadcast_to(graph.log_factors(plate, state), len(owners))[counted].sum())
        found.append((state, _total(logs)))
    return found


@np.errstate(all="ignore")
def check_pages(target, pages, garble=lambda text: text):
    """Each line must differ from the log of the joint by a constant. Returns how many lines were compared."""
    graph, compared = target.model.graph, 0
    states = [target.start({}, SEED, chain) for chain in (1, 2, 3)]
    for page, address in ((page, at) for page in pages for at in {int(page.addresses[k]) for k in (0, -1)}):
        array = graph.kind[graph.cells.array_at(address).addresses]
        fixed = "Dirichlet" in page.formula and (array == CONSTANT).any()
        if "rebuilt" in page.remark or fixed or np.isnan(states[0][address]):  # the joint is over other numbers
            continue
        tried = trials(target, address, states)
        joint, each = np.array([log for _, log in tried]), [names_at(target, page, s, address) for s, _ in tried]
        x, possible = [value(parsed(page.node), names) for names in each], np.isfinite(joint)
        for text in (garble(line.text) for line in page.working if not re.search(r"∝ .*\bp\(", line.text)):
            if text.startswith("P("):
                weights = dict(zip(x, joint, strict=True))
                top, bottom = map(float, re.findall(r"= (-?\d+)\)", text)[:2])
                if {top, bottom} <= weights.keys() and np.isfinite(gap := weights[top] - weights[bottom]):
                    assert np.isclose(log(parsed(text.split(" = ", 3)[3]), each[0]), gap, atol=1e-6), text
                    compared += 1
            elif (" ∝ " in text or " ~ " in text) and possible.sum() > 1:
                own = np.array([log_of_line(text, *pair) for pair in zip(x, each, strict=True)], float)
                assert not np.isfinite(own[joint == -np.inf]).any(), text
                # As written, a truncation is a difference of two probabilities, which loses digits in a far tail.
                tolerance = (1e-5 if re.search(r"- p\w+\(", text) else 1e-7) * (1 + np.abs(joint[possible]).max())
                assert np.ptp((own - joint)[possible]) < tolerance, (text, own, joint)
                compared += 1
    return compared
