"""The kinds `set` and `text`. A text is the set of its bigrams."""

from functools import partial

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects import duckdb
from duckgower.compiler.dialects.base import Dialect
from duckgower.compiler.kinds.base import Kind, Side, graded, read_once
from duckgower.compiler.kinds.cells import is_missing
from duckgower.compiler.nodes import Node
from duckgower.reading.bigrams import MAX_TEXT_LENGTH
from duckgower.schema.attributes import Attribute

_CODE_POINTS = 0x110000


def _jaccard(dialect: Dialect, attribute: Attribute, left: Side, right: Side) -> Node:
    def from_counts(common: Node, sizes: Node) -> Node:
        union = sql.minus(sizes, common)
        distance = sql.over(sql.times(1.0, sql.minus(union, common)), union)
        return sql.case((sql.below(0, sizes), distance))

    def from_sets(x: Node, y: Node) -> Node:
        sizes = sql.plus(dialect.size(x), dialect.size(y))
        return dialect.let([dialect.common(x, y), sizes], from_counts)

    return graded(dialect, attribute, dialect.let([left.place, right.place], from_sets))


def _read_set(dialect: Dialect, attribute: Attribute, column: Node) -> Side:
    members = dialect.members(column)
    return Side.of(column, members, members)


def _words(dialect: Dialect, attribute: Attribute, column: Node, name: Node) -> Node:
    """The letters and digits, in lower case and with one space between words. NULL if none."""
    text = dialect.exact_text(column)
    too_long = sql.below(MAX_TEXT_LENGTH, sql.call("length", text))
    problem = f"has over {MAX_TEXT_LENGTH:,} characters; shorten it, as with left(column, 1000)"
    words = duckdb.spliced(duckdb.one_line("bigram_text"), text)
    return sql.case(
        (is_missing(dialect, column, attribute.missing_values), sql.NULL),
        (too_long, dialect.refuse(name, sql.call("left", text, 40), problem)),
        otherwise=dialect.let([words], lambda x: sql.call("nullif", x, sql.text(""))),
    )


def _bigrams(dialect: Dialect, words: Node) -> Node:
    """Each bigram as one integer, which is faster to match than text and has no collation."""

    def from_codes(codes: Node) -> Node:
        def number(pair: Node) -> Node:
            first, second = (sql.call("struct_extract", pair, at) for at in (1, 2))
            return sql.plus(sql.times(sql.cast(first, "BIGINT"), _CODE_POINTS), second)

        # The last code point has no successor. It makes a NULL, which `members` drops.
        pairs = sql.call("list_zip", codes, sql.call("list_slice", codes, 2, -1))
        bigrams = dialect.members(duckdb.each(pairs, "_gower_pair", number))
        return sql.case((sql.not_null(codes), bigrams))

    padded = sql.joined(sql.joined(sql.text(" "), words), sql.text(" "))
    letters = sql.call("string_split", padded, sql.text(""))
    codes = duckdb.each(letters, "_gower_letter", partial(sql.call, "unicode"))
    return dialect.let([codes], from_codes)


def _read_text(dialect: Dialect, attribute: Attribute, column: Node) -> Side:
    words = read_once(dialect, attribute, column, _words)
    return Side.of(column, words, dialect.shared(_bigrams, [words], partial(_bigrams, dialect)))


SET = Kind(
    _read_set,
    _jaccard,
    size=lambda dialect, members: dialect.size(members),
    dialects=("duckdb", "postgres", "spark"),
)
TEXT = Kind(_read_text, _jaccard, dialects=("duckdb",))
