"""Penguin look-alikes. From the top folder of duckgower's source:

pip install ".[examples]" "marimo[sql]" && marimo edit examples/marimo_notebook.py
"""

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium")


@app.cell
def _():
    import marimo as mo
    import matplotlib.pyplot as plt

    import duckgower

    con = duckgower.connect()
    return con, mo, plt


@app.cell(hide_code=True)
def _(mo):
    mo.md("""
    # Penguin look-alikes

    This notebook finds the most similar birds in a table of 344 penguins, and shows why they
    match.

    marimo cannot see a table's name inside quotes. So each query reads its inputs in a `WITH`
    clause, which makes it run again when they change.
    """)
    return


@app.cell
def _(con, mo):
    penguins = mo.sql(
        f"""
        SELECT * FROM '{mo.notebook_dir()}/data/penguins.csv'
        """,
        engine=con,
    )
    return (penguins,)


@app.cell(hide_code=True)
def _(mo):
    mo.md("""
    ## What is compared

    `gower.fit` looks at a table and returns its schema: one row for each column, which says how
    the column is compared and how much it counts. The `id` gets weight 0, as it only names a
    bird.
    """)
    return


@app.cell
def _(con, mo, penguins):
    fitted = mo.sql(
        """
        WITH birds AS (SELECT * FROM penguins)
        SELECT * FROM gower.fit('birds')
        """,
        output=False,
        engine=con,
    )
    return (fitted,)


@app.cell(hide_code=True)
def _(mo):
    mo.md("""
    A schema is an ordinary table, so you can edit it. Here the species counts double.
    """)
    return


@app.cell
def _(con, fitted, mo):
    penguin_schema = mo.sql(
        """
        SELECT * REPLACE (if(attribute = 'species', 2, weight) AS weight) FROM fitted
        """,
        output=False,
        engine=con,
    )
    return (penguin_schema,)


@app.cell
def _(con, mo, penguin_schema):
    overview = mo.sql(
        """
        SELECT attribute, kind, weight, min, max FROM penguin_schema
        """,
        engine=con,
    )
    return (overview,)


@app.cell(hide_code=True)
def _(mo):
    mo.md("""
    ## Each bird's look-alikes

    `gower.knn` finds the three most similar other birds for every bird. It returns both whole
    rows, as `left_row` and `right_row`, so pick the columns that you want to see side by side. A
    `similarity` of 1 means that the two agree in everything that is known of both.
    """)
    return


@app.cell
def _(con, mo, penguin_schema, penguins):
    matches = mo.sql(
        """
        WITH birds AS (SELECT * FROM penguins), weights AS (SELECT * FROM penguin_schema)
        SELECT * FROM gower.knn('birds', k := 3, schema := 'weights')
        """,
        output=False,
        engine=con,
    )
    return (matches,)


@app.cell
def _(con, matches, mo):
    lookalikes = mo.sql(
        """
        SELECT
            left_row.id AS bird,
            right_row.id AS lookalike,
            rank,
            round(similarity, 3) AS similarity,
            left_row.species AS species,
            right_row.species AS its_species,
            left_row.bill_length_mm AS bill,
            right_row.bill_length_mm AS its_bill,
            left_row.body_mass_g AS mass,
            right_row.body_mass_g AS its_mass
        FROM matches
        ORDER BY bird, rank
        """,
        engine=con,
    )
    return (lookalikes,)


@app.cell(hide_code=True)
def _(mo):
    mo.md("""
    ## Why two birds match

    `gower.explain` scores a pair column by column. The similarity of the pair is the weighted
    average of these scores. Bird 1 is most like bird 12, whose sex nobody recorded, so that
    column is left out of the average. Choose another bird to see its match.
    """)
    return


@app.cell
def _(mo):
    bird = mo.ui.number(start=1, stop=344, value=1, label="Bird")
    mo.output.replace(bird)
    return (bird,)


@app.cell
def _(bird, con, matches, mo, penguin_schema):
    why = mo.sql(
        f"""
        WITH
        weights AS (SELECT * FROM penguin_schema),
        explained AS (
            SELECT left_row, right_row, gower.explain(left_row, right_row, 'weights') AS parts
            FROM matches
            WHERE left_row.id = {bird.value} AND rank = 1
        )
        SELECT
            part.attribute,
            to_json(left_row) ->> part.attribute AS bird,
            to_json(right_row) ->> part.attribute AS lookalike,
            part.weight,
            round(part.similarity, 2) AS similarity
        FROM explained, unnest(parts) AS listed(part)
        """,
        engine=con,
    )
    return (why,)


@app.cell
def _(bird, mo, plt, why):
    figure, axes = plt.subplots(figsize=(8, 3.4), layout="constrained")
    for place, (attribute, one, other, _, score) in enumerate(why.rows()):
        is_gap = score is None
        bars = axes.barh(
            attribute, 1 if is_gap else score, color="#dddddd" if is_gap else "#9cc7e8"
        )
        axes.bar_label(bars, ["unknown" if is_gap else f"{score:.2f}"], padding=4)
        axes.text(0.015, place, f"{one or '?'}  and  {other or '?'}", va="center")
    axes.set(xlim=(0, 1.13), xlabel="similarity in this column")
    axes.set_title(f"Why bird {bird.value} matches its look-alike", loc="left")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    mo.output.replace(figure)
    return


@app.cell(hide_code=True)
def _(mo):
    mo.md("""
    ## Which matches are in doubt

    Where a bird has gaps, `lower_bound` and `upper_bound` hold every similarity that filling them
    could give. Two birds were never measured, so their perfect matches rest on three columns of
    the eight.
    """)
    return


@app.cell
def _(con, matches, mo):
    doubtful = mo.sql(
        """
        SELECT
            left_row.id AS bird,
            right_row.id AS lookalike,
            compared AS columns_compared,
            round(similarity, 3) AS similarity,
            round(lower_bound, 3) AS at_least,
            round(upper_bound, 3) AS at_most
        FROM matches
        WHERE rank = 1 AND lower_bound < upper_bound
        ORDER BY lower_bound, bird
        """,
        engine=con,
    )
    return (doubtful,)


if __name__ == "__main__":
    app.run()
