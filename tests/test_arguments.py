"""A bad argument is named, with its remedy, in the first line of the error."""

import pytest
from conftest import create, refusal, rows, store_schema

import duckgower

BAD_CALLS = {
    "knn('t', k := 0)": ["k", "0", "at least 1"],
    "knn('t', k := -3)": ["k", "-3"],
    "knn('t', k := 2.5)": ["k", "2.5"],
    "knn('t', k := NULL)": ["k"],
    "knn('t', measure := 'simlarity')": ["measure", "simlarity", "similarity"],
    "knn('t', measure := 'distance')": ["measure", "lower_bound"],
    "knn('t', min_overlap := 50)": ["min_overlap", "50", "1"],
    "knn('t', threshold := 90)": ["threshold", "90", "1"],
    "knn('t', threshold := 'high')": ["threshold", "high", "1"],
    "knn('t', match_on := ['tre'])": ["match_on", "tre", "tree"],
    "knn('t', exclude := ['hieght'])": ["exclude", "hieght", "height"],
    "knn('t', 'narrow')": ["tree", "exclude"],
    "knn('t', 'narrow', schema := 's')": ["tree", "right"],
    "knn('narrow', 't', schema := 's')": ["tree", "left"],
    "knn('empty', k := 0)": ["k", "0"],
    "pairs('t')": ["threshold"],
    "pairs('t', threshold := -0.1)": ["threshold", "-0.1"],
    "pairs('t', threshold := 'nan'::DOUBLE)": ["threshold"],
    "fit('t', exclude := ['hieght'])": ["exclude", "hieght"],
    "fit('t', kinds := {'hieght': 'ordinal'})": ["kinds", "hieght", "height"],
    "fit('t', kinds := {'tree': 'qualitive'})": ["tree", "qualitive", "qualitative"],
    "fit('t', kinds := ['tree'])": ["kinds", "{"],
    "fit('t', preset := 'balancd')": ["preset", "balancd", "balanced"],
    "predict('t', 't', 'tre')": ["target", "tre"],
    "predict('t', 't', 'tree', method := 'forest')": ["method", "forest", "deodata"],
    "predict('t', 't')": ["target", "NULL"],
    "match('t', NULL)": ["right_table", "NULL"],
    "impute('t', k := 0)": ["k", "0"],
    "cluster('t', 0)": ["clusters", "0"],
    "cluster('t', 4)": ["clusters", "4", "3"],
    "cluster('t', 2, seed := 0.5)": ["seed"],
}
BAD_SCALARS = {
    "similarity({height: 1}, t, 's')": ["tree"],
    "similarity(1, 2, 's')": ["row"],
    "probabilistic_distance(1, 2, 0, -1)": ["stddev"],
    "probabilistic_distance(1, 2, 0, 1, power := 0)": ["power"],
}
QUERIES = {f"FROM gower.{call}": words for call, words in BAD_CALLS.items()} | {
    f"SELECT gower.{call} FROM t": words for call, words in BAD_SCALARS.items()
}


@pytest.fixture(scope="module")
def trees():
    with duckgower.connect() as con:
        create(
            con,
            t="FROM (VALUES (3, 'oak'), (5, 'elm'), (9, 'oak')) t(height, tree)",
            narrow="SELECT height FROM t",
            empty="FROM t LIMIT 0",
            s="FROM gower.fit('t')",
        )
        yield con


@pytest.mark.parametrize("query", QUERIES)
def test_a_bad_argument_leads_the_error(trees, query):
    line = refusal(trees, query).splitlines()[0]
    for word in QUERIES[query]:
        assert word in line


@pytest.mark.parametrize(
    ("cells", "good", "bad"),
    [
        ({"kind": "quantitative", "scale": "log", "min": 1, "max": 9}, "2", "-7"),
        ({"kind": "quantitative", "min": 1, "max": 9}, "'2'", "'tall'"),
        ({"kind": "ordinal", "levels": ["s", "m"]}, "'s'", "'huge'"),
        ({"kind": "dichotomous"}, "1", "7"),
    ],
)
def test_a_value_outside_its_kind_is_an_error_on_either_side(con, cells, good, bad):
    store_schema(con, [{"attribute": "size"} | cells])
    create(con, good=f"SELECT {good} AS size", bad=f"SELECT {bad} AS size")
    for query in (
        "FROM gower.knn('good', 'bad', schema := 's')",
        "FROM gower.knn('bad', 'good', schema := 's')",
        "SELECT gower.similarity(good, bad, 's') FROM good, bad",
    ):
        line = refusal(con, query).splitlines()[0]
        assert "size" in line
        assert bad in line
    assert rows(con, "SELECT similarity FROM gower.knn('good', 'good', schema := 's')") == [(1,)]


@pytest.mark.parametrize(
    ("function", "options"),
    [
        ("distance_matrix", {"measure": "distance"}),
        ("distance_matrix", {"exclude": ["hieght"]}),
        ("neighbor_graph", {"k": 0}),
        ("neighbor_graph", {"min_overlap": 2}),
    ],
)
def test_python_functions_raise_our_own_error(trees, function, options):
    with pytest.raises(duckgower.GowerError, match=next(iter(options))):
        getattr(duckgower, function)(trees, "t", **options)
