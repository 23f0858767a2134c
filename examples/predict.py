"""Predict a label and a number for people in the Adult census, from the people most like them."""

from pathlib import Path

import duckgower

DATA = Path(__file__).parent / "data"

con = duckgower.connect()
con.read_parquet(str(DATA / "adult.parquet")).create("adult")
# fnlwgt is the survey's sampling weight, and says nothing about the person.
con.sql("""
    CREATE VIEW train AS SELECT * EXCLUDE (fnlwgt, split) FROM adult WHERE split = 'train';
    CREATE VIEW test AS
    SELECT * EXCLUDE (fnlwgt, split) FROM adult WHERE split = 'test' AND id % 4 = 0;
""")

[(share,)] = con.sql("""
    SELECT avg((income = (SELECT mode(income) FROM train))::INTEGER) FROM test
""").fetchall()
print(f"income, always the commonest: {share:.1%} right")

for method in ("knn", "deodata"):
    query = """
        SELECT avg((vote = left_row.income)::INTEGER)
        FROM gower.predict('test', 'train', 'income', method := $method)
    """
    [(share,)] = con.execute(query, {"method": method}).fetchall()
    print(f"income, by {method}: {share:.1%} right")

[(error, plain_error)] = con.sql("""
    SELECT avg(abs(mean - left_row.age)), avg(abs((SELECT avg(age) FROM train) - left_row.age))
    FROM gower.predict('test', 'train', 'age')
""").fetchall()
print(f"age, always the average: off by {plain_error:.1f} years")
print(f"age, by knn: off by {error:.1f} years")

print("The weights that knn learned for income:")
con.sql("""
    SELECT attribute, weight FROM gower.fit('train', preset := 'learned', target := 'income')
    ORDER BY weight DESC LIMIT 5
""").show()
