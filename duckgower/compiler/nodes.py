"""The few kinds of sqlglot node that the compiler builds with.

Unlike sqlglot's own builders, these never parse a string and never copy a node. A tree may
therefore hold one node in many places, and must not be changed once it is built.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce

from sqlglot import exp

Node = exp.Expr
Operand = Node | float
Branch = tuple[Node, Operand]

_RUN = 16
"""The most terms that one pair of brackets holds in a long sum."""

NULL, TRUE, FALSE = exp.null(), exp.true(), exp.false()
ZERO, ONE = exp.Literal(this="0e0", is_string=False), exp.Literal(this="1e0", is_string=False)


def name(word: str) -> exp.Identifier:
    return exp.Identifier(this=word, quoted=True)


def text(words: str) -> Node:
    return exp.Literal(this=words, is_string=True)


def number(value: Operand) -> Node:
    """A float gets an exponent, without which it would be a DECIMAL. A node stays as it is."""
    if isinstance(value, exp.Expr):
        return value
    digits = str(value)
    if isinstance(value, float) and "e" not in digits:
        digits = digits.removesuffix(".0") + "e0"
    literal = exp.Literal(this=digits, is_string=False)
    return exp.Paren(this=literal) if digits.startswith("-") else literal


def constant(value: str | float) -> Node:
    return text(value) if isinstance(value, str) else number(value)


def keyword(sql: str) -> exp.Var:
    """A word of our own, written as it stands."""
    return exp.Var(this=sql)


def column(table: str, word: str) -> Node:
    return exp.Column(this=name(word), table=name(table))


def call(function: str, *arguments: Operand) -> Node:
    return exp.Anonymous(this=function, expressions=[number(each) for each in arguments])


def cast(value: Node, type_name: str) -> Node:
    return call("CAST", exp.Alias(this=value, alias=keyword(type_name)))


def try_cast(value: Node, type_name: str) -> Node:
    return call("TRY_CAST", exp.Alias(this=value, alias=keyword(type_name)))


def collated(value: Node, collation: str) -> Node:
    return exp.Paren(this=exp.Collate(this=value, expression=name(collation)))


def _enclosed(operand: Operand, unless: tuple[type[Node], ...] = ()) -> Node:
    node = number(operand)
    is_operation = isinstance(node, exp.Binary | exp.In | exp.Not)
    return exp.Paren(this=node) if is_operation and not isinstance(node, unless) else node


def _operator(
    kind: type[Node], tighter: tuple[type[Node], ...] = (), **flags: bool
) -> Callable[[Operand, Operand], Node]:
    return lambda left, right: kind(
        this=_enclosed(left, tighter), expression=_enclosed(right, tighter), **flags
    )


plus, minus = (_operator(kind, tighter=(exp.Mul, exp.Div)) for kind in (exp.Add, exp.Sub))
times, over = _operator(exp.Mul), _operator(exp.Div, typed=True)
equal, below, at_most = _operator(exp.EQ), _operator(exp.LT), _operator(exp.LTE)
both, either = _operator(exp.And), _operator(exp.Or)
is_, joined = _operator(exp.Is), _operator(exp.DPipe)


def negated(condition: Node) -> Node:
    return exp.Not(this=_enclosed(condition))


def is_null(value: Node) -> Node:
    return is_(value, NULL)


def not_null(value: Node) -> Node:
    return is_(value, keyword("NOT NULL"))


def among(value: Node, choices: Iterable[str | float]) -> Node:
    options = [constant(choice) for choice in choices]
    return exp.In(this=_enclosed(value), expressions=options) if options else FALSE


def case(*branches: Branch, otherwise: Operand | None = None) -> Node:
    branches = tuple(branch for branch in branches if branch[0] is not FALSE)
    default = None if otherwise is None else number(otherwise)
    if not branches:
        return NULL if default is None else default
    ifs = [exp.If(this=condition, true=number(result)) for condition, result in branches]
    return exp.Case(ifs=ifs, default=default)


def total(terms: Sequence[Node]) -> Node:
    """A sum of short sums, as engines limit both the depth of a tree and that of its brackets."""
    if len(terms) > _RUN:
        return total([total(terms[start : start + _RUN]) for start in range(0, len(terms), _RUN)])
    first, *rest = map(_enclosed, terms or [ZERO])
    return reduce(lambda left, right: exp.Add(this=left, expression=right), rest, first)


def search(pieces: Sequence[Branch], fan: int = 6) -> Node:
    """A CASE that takes few tests to pick a piece. A condition must imply all later ones."""
    if len(pieces) > fan:
        size = -(-len(pieces) // fan)
        groups = [pieces[start : start + size] for start in range(0, len(pieces), size)]
        pieces = [(group[-1][0], search(group)) for group in groups]
    return case(*pieces[:-1], otherwise=pieces[-1][1])
