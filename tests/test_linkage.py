"""gower.dedupe, gower.link and the identity preset."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from conftest import dicts, one, refusal, rows
from matplotlib.image import imread
from people import people

from duckgower import GowerWarning
from duckgower.linkage import candidates, partners

EXAMPLES = Path(__file__).parents[1] / "examples"
CONTACTS = """
    FROM (VALUES
        (1, 'Jonathan Smith', 'jon.smith@mail.com', 'Leeds'),
        (2, 'Maria García', 'mgarcia@correo.es', 'Madrid'),
        (3, 'Jonathon Smith', 'jon.smith@mail.com', 'Leeds'),
        (4, 'Wei Chen', 'wchen@post.cn', 'Leeds'),
        (5, 'maria garcia', NULL, 'Madrid'),
        (6, 'Olga Petrova', 'olga@mail.com', 'Madrid'),
        (7, 'Sam Smith', 'sam77@web.org', 'York')
    ) t(id, name, email, city)
"""


@pytest.fixture
def contacts(con):
    return con.execute(f"CREATE TABLE contacts AS {CONTACTS}")


@pytest.fixture
def fake(con):
    path = str(EXAMPLES / "data" / "fake_1000.parquet")
    query = "SELECT * RENAME (entity AS person) FROM read_parquet(?)"
    return con.execute(f"CREATE TABLE t AS {query}", [path])


@pytest.fixture(params=["exact", "sorted"])
def either_search(request, monkeypatch):
    if request.param == "sorted":
        monkeypatch.setattr(candidates, "MAX_EXACT_PAIRS", 0)
        monkeypatch.setattr(candidates, "_WIDEST_WINDOW", 3)
        monkeypatch.setattr(candidates, "nearest", None)


def store_people(con, *arguments):
    con.register("generated", people(*arguments))
    con.execute("CREATE OR REPLACE TABLE t AS FROM generated")


def groups(con, arguments):
    found = (
        f"SELECT list(member.id ORDER BY member.id) FROM gower.dedupe({arguments}) GROUP BY entity"
    )
    return sorted(members for (members,) in rows(con, found))


def links(con, arguments):
    return sorted(rows(con, f"SELECT left_row.id, right_row.id FROM gower.link({arguments})"))


def dedupe(con, arguments=""):
    call = f"gower.dedupe('t', exclude := ['person']{arguments})"
    query = f"SELECT member.id, member.person, * EXCLUDE (member) FROM {call} ORDER BY 1"
    con.execute(f"CREATE OR REPLACE TABLE found AS {query}")
    return rows(con, "FROM found")


def f1(con):
    both, found, true = (
        one(con, f"SELECT sum(n * (n - 1)) FROM (SELECT count(*) n FROM found GROUP BY {columns})")
        for columns in ("entity, person", "entity", "person")
    )
    return 2 * both / (found + true)


def test_dedupe_finds_the_people_of_fake_1000(fake):
    dedupe(fake)
    assert f1(fake) >= 0.93


@pytest.mark.parametrize("repeated", [0.02, 0.6])
def test_dedupe_finds_rare_and_common_duplicates(con, either_search, repeated):
    store_people(con, 1000, repeated)
    dedupe(con)
    assert f1(con) >= 0.97


def test_a_table_without_duplicates_comes_back_alone(fake):
    fake.execute("DELETE FROM t WHERE id NOT IN (SELECT min(id) FROM t GROUP BY person)")
    assert {row[3:] for row in dedupe(fake)} == {(1, None, 1.0)}


def test_rows_that_only_cluster_are_not_duplicates(penguins):
    assert one(penguins, "SELECT max(size) FROM gower.dedupe('penguins')") == 1


def test_dedupe_numbers_entities_and_gives_the_nearest_members_similarity(contacts):
    contacts.execute("CREATE TABLE s AS FROM gower.fit('contacts', preset := 'identity')")
    found = dicts(contacts, "FROM gower.dedupe('contacts') ORDER BY member.id")
    assert list(found[0]) == ["member", "entity", "size", "similarity", "threshold"]
    assert [row["entity"] for row in found] == [1, 2, 1, 3, 2, 4, 5]
    assert [row["size"] for row in found] == [2, 2, 2, 1, 2, 1, 1]
    pair = (
        "SELECT gower.similarity(a, b, 's') FROM contacts a, contacts b WHERE (a.id, b.id) = (1, 3)"
    )
    smith = one(contacts, pair)
    assert [row["similarity"] for row in found] == [smith, 1, smith, None, 1, None, None]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("FROM contacts WHERE id IN (1, 2, 4, 6, 7)", [[1], [2], [4], [6], [7]]),
        ("FROM contacts WHERE id IN (1, 3)", [[1, 3]]),
        ("FROM contacts WHERE id IN (1, 4)", [[1], [4]]),
        ("FROM contacts WHERE id = 1", [[1]]),
        ("FROM contacts WHERE false", []),
        ("SELECT id, name FROM contacts", [[1, 3], [2, 5], [4], [6], [7]]),
        ("SELECT id, 'Ann' AS name FROM contacts", [[1, 2, 3, 4, 5, 6, 7]]),
        ("SELECT id, NULL::VARCHAR AS name FROM contacts WHERE id < 3", [[1], [2]]),
        ("SELECT 'C0' || id AS ref, * FROM contacts", [[1, 3], [2, 5], [4], [6], [7]]),
        ("SELECT *, md5(id::VARCHAR) AS tag FROM contacts", [[1, 3], [2, 5], [4], [6], [7]]),
    ],
)
def test_dedupe_of_a_tiny_table(contacts, query, expected):
    contacts.execute(f"CREATE TABLE tiny AS {query}")
    assert groups(contacts, "'tiny'") == expected


def test_exact_copies_merge_unless_they_are_nearly_empty(contacts):
    contacts.execute("""
        INSERT INTO contacts SELECT 100 + range, 'Wei Chen', 'wchen@post.cn', 'Leeds'
            FROM range(500);
        INSERT INTO contacts SELECT 10 + range, NULL, NULL, 'Leeds' FROM range(2)
    """)
    expected = [[1, 3], [2, 5], [4, *range(100, 600)], [6], [7], [10], [11]]
    assert groups(contacts, "'contacts'") == expected


def test_people_with_more_records_than_a_shortlist_holds_stay_whole(con):
    store_people(con, 800, 0.99)
    dedupe(con)
    assert f1(con) >= 0.97


def test_the_preset_and_threshold_reproduce_the_result_on_any_number_of_threads(con, either_search):
    store_people(con, 600, 0.4)
    con.execute("SET threads = 4")
    found = dedupe(con)
    con.execute("SET threads = 1")
    con.execute(
        "CREATE TABLE s AS FROM gower.fit('t', exclude := ['person'], preset := 'identity')"
    )
    assert dedupe(con, f", schema := 's', threshold := {found[0][-1]}") == found


def test_a_higher_threshold_only_splits_groups(fake):
    loose, strict = (dedupe(fake, f", threshold := {each}") for each in (0.4, 0.7))
    assert {row[-1] for row in strict} == {0.7}
    nested = {(ours[2], theirs[2]) for ours, theirs in zip(strict, loose, strict=True)}
    assert len(nested) == max(row[2] for row in strict) > max(row[2] for row in loose)


def test_a_given_schema_means_what_it_says(contacts):
    contacts.execute("CREATE TABLE s AS SELECT unnest(['name', 'email', 'city']) AS attribute")
    # As labels of equal weight, rows 1 and 3 agree in exactly two of three.
    assert groups(contacts, "'contacts', 0.66, 's'")[0] == [1, 3]
    assert groups(contacts, "'contacts', 0.67, 's'")[0] == [1]


def test_match_on_keeps_rows_apart_that_differ_in_the_key_or_lack_it(contacts, either_search):
    contacts.execute(
        "CREATE VIEW keyed AS SELECT *, [1, 1, 2, 1, 1, 1, 1][id] AS shop FROM contacts"
    )
    assert groups(contacts, "'keyed', 0.6, match_on := ['shop']")[:3] == [[1], [2, 5], [3]]
    contacts.execute("CREATE VIEW twice AS FROM contacts, range(2) WHERE id IN (4, 5)")
    found = groups(contacts, "'twice', match_on := ['email'], exclude := ['range']")
    assert found == [[4, 4], [5], [5]]


def test_the_preset_chooses_kinds_and_says_why(con):
    store_people(con, 300, 0.3)
    con.execute("""
        CREATE VIEW v AS SELECT * EXCLUDE (person), 'P' || id AS ref, surname AS surname_again,
            ['m', 'f'][person % 2 + 1] AS sex, person * 1.37e0 AS balance,
            person * 104729 % 999983 AS code
        FROM t
    """)
    found = dicts(con, "FROM gower.fit('v', preset := 'identity')")
    kinds, weights = ({row["attribute"]: row[cell] for row in found} for cell in ("kind", "weight"))
    assert {kinds[name] for name in ("surname", "born", "phone", "code")} == {"text"}
    assert (kinds["sex"], kinds["balance"]) == ("qualitative", "quantitative")
    assert weights["id"] == weights["ref"] == 0 < weights["sex"] < weights["phone"] / 4
    assert weights["surname"] < 0.7 * weights["phone"]
    assert [row["attribute"] for row in found if "repeat it" in row["note"]] == [
        "surname",
        "surname_again",
    ]
    assert all("strangers" in row["note"] for row in found if row["weight"])


def test_the_preset_fills_only_blanks(contacts):
    contacts.execute("""
        CREATE TABLE s AS FROM (VALUES ('name', NULL, NULL), ('email', 'qualitative', 7))
        t(attribute, kind, weight)
    """)
    found = rows(
        contacts, "SELECT kind, weight FROM gower.fit('contacts', 's', preset := 'identity')"
    )
    assert found == [("text", 1), ("qualitative", 7)]


@pytest.mark.parametrize("repeated", [0, 0.03, 0.45])
def test_link_is_right_however_few_rows_have_a_partner(con, either_search, repeated):
    store_people(con, 1200, repeated)
    con.execute("""
        CREATE VIEW a AS FROM t WHERE id % 2 = 0 QUALIFY id = min(id) OVER (PARTITION BY person);
        CREATE VIEW b AS FROM t WHERE id % 2 = 1 QUALIFY id = min(id) OVER (PARTITION BY person)
    """)
    true = set(rows(con, "SELECT a.id, b.id FROM a JOIN b USING (person)"))
    found = set(links(con, "'a', 'b', exclude := ['person']"))
    assert found <= true
    assert len(found) >= 0.9 * len(true)


def test_a_few_new_rows_find_only_their_own_partners_in_a_large_table(con):
    store_people(con, 2000, 0)
    con.execute("""
        CREATE VIEW known AS FROM t WHERE id >= 3;
        CREATE VIEW strangers AS FROM t WHERE id < 3;
        CREATE VIEW mixed AS SELECT * REPLACE (surname || 'e' AS surname) FROM t WHERE id < 5
    """)
    assert links(con, "'strangers', 'known', exclude := ['person']") == []
    assert links(con, "'mixed', 'known', exclude := ['person']") == [(3, 3), (4, 4)]


@pytest.mark.parametrize(("lead", "has_partners"), [(0, False), (0.24, True)])
def test_partners_that_score_like_the_best_strangers_are_noticed_together(lead, has_partners):
    scores = np.random.default_rng(0).gumbel(0.1, 0.03, (400, 400)) + lead * np.eye(400)
    first, second = np.nonzero(scores > 0.19)
    pairs = candidates.Pairs(first, second + 400, scores[first, second])
    hidden = partners._hidden_links(800, pairs, partners._ranks(800, pairs))
    assert (len(hidden) > 350) == has_partners


def test_link_gives_the_columns_of_pairs_and_can_be_reproduced(contacts):
    contacts.execute("""
        CREATE VIEW a AS FROM contacts WHERE id IN (1, 2, 4);
        CREATE VIEW b AS FROM contacts WHERE id NOT IN (1, 2, 4);
        CREATE TABLE s AS FROM gower.fit('b', preset := 'identity')
    """)
    found = rows(contacts, "FROM gower.link('a', 'b') ORDER BY ALL")
    assert [(row[0]["id"], row[1]["id"]) for row in found] == [(1, 3), (2, 5)]
    threshold = found[0][-1]
    assert [row[:-1] for row in found] == rows(
        contacts, "FROM gower.pairs('a', 'b', 0.8, 's') ORDER BY ALL"
    )
    assert rows(contacts, f"FROM gower.link('a', 'b', {threshold}, 's') ORDER BY ALL") == found


def test_link_pairs_off_exact_copies_and_uses_no_row_twice(contacts):
    contacts.execute("""
        CREATE VIEW a AS SELECT * EXCLUDE (range) REPLACE (range AS id) FROM contacts, range(40)
            WHERE contacts.id = 1;
        CREATE VIEW b AS SELECT * EXCLUDE (range) REPLACE (range AS id) FROM contacts, range(30)
            WHERE contacts.id = 1
    """)
    assert links(contacts, "'a', 'b'") == [(at, at) for at in range(30)]


def test_link_of_an_empty_table_is_empty(contacts):
    contacts.execute("CREATE VIEW nobody AS FROM contacts WHERE false")
    assert links(contacts, "'nobody', 'contacts'") == links(contacts, "'contacts', 'nobody'") == []


def test_link_says_so_when_close_pairs_do_not_stand_out(penguins):
    penguins.execute("""
        CREATE VIEW a AS FROM penguins WHERE id % 2 = 0;
        CREATE VIEW b AS FROM penguins WHERE id % 2 = 1
    """)
    with pytest.warns(GowerWarning, match="give a threshold"):
        assert links(penguins, "'a', 'b'") == []


def test_bad_arguments_are_refused(contacts):
    assert "gower.dedupe" in refusal(contacts, "FROM gower.link('contacts', NULL)")
    assert "from 0 to 1" in refusal(contacts, "FROM gower.dedupe('contacts', 2)")


def test_the_example_finds_people_and_draws_the_threshold(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shown = runpy.run_path(str(EXAMPLES / "duplicates.py"), run_name="__main__")
    assert "1000 rows" in capsys.readouterr().out
    assert shown["precision"] >= 0.95
    assert shown["recall"] >= 0.88
    assert imread("duplicates.png").std() > 0.05
