"""Penguin look-alikes: pip install duckgower "marimo[sql]", then `marimo edit` this file."""

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium")


@app.cell
def _():
    import marimo as mo

    import duckgower

    con = duckgower.connect()
    return con, mo


@app.cell(hide_code=True)
def _(mo):
    mo.md("""
    # Penguin look-alikes

    After the set-up, every cell is SQL. marimo cannot see a table's name inside quotes, so each
    query reads its inputs in a `WITH` clause, and runs again when they change.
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
    ## Fit

    A schema is a table with one row for each attribute.
    """)
    return


@app.cell
def _(con, mo, penguins):
    fitted = mo.sql(
        """
        WITH birds AS (SELECT * FROM penguins)
        SELECT * FROM gower.fit('birds')
        """,
        engine=con,
    )
    return (fitted,)


@app.cell(hide_code=True)
def _(mo):
    mo.md("""
    ## Edit a weight

    Let the species count double.
    """)
    return


@app.cell
def _(con, fitted, mo):
    penguin_schema = mo.sql(
        """
        SELECT * REPLACE (if(attribute = 'species', 2, weight) AS weight) FROM fitted
        """,
        engine=con,
    )
    return (penguin_schema,)


@app.cell(hide_code=True)
def _(mo):
    mo.md("""
    ## Join

    Each bird's three nearest.
    """)
    return


@app.cell
def _(con, mo, penguin_schema, penguins):
    lookalikes = mo.sql(
        """
        WITH birds AS (SELECT * FROM penguins), weights AS (SELECT * FROM penguin_schema)
        SELECT left_row.id, rank, right_row.id AS lookalike, similarity, lower_bound, upper_bound
        FROM gower.knn('birds', k := 3, schema := 'weights')
        ORDER BY 1, 2
        """,
        engine=con,
    )
    return (lookalikes,)


@app.cell(hide_code=True)
def _(mo):
    mo.md("""
    ## Explain a pair

    The sex of bird 9 is unknown, so that attribute could score anything from 0 to 1.
    """)
    return


@app.cell
def _(con, mo, penguin_schema, penguins):
    explanation = mo.sql(
        """
        WITH weights AS (SELECT * FROM penguin_schema)
        SELECT unnest(parts, recursive := true)
        FROM (
            SELECT gower.explain(a, b, 'weights') AS parts
            FROM penguins a, penguins b
            WHERE a.id = 9 AND b.id = 1
        )
        """,
        engine=con,
    )
    return (explanation,)


@app.cell(hide_code=True)
def _(mo):
    mo.md("""
    ## Plot the bounds

    Where a bird or its nearest has gaps, the dark stretch holds every similarity that filling them
    could give.
    """)
    return


@app.cell
def _(con, lookalikes, mo):
    plot = mo.sql(
        """
        SELECT id, lookalike, lower_bound, upper_bound,
            repeat('░', (40 * lower_bound)::INT)
            || repeat('█', (40 * upper_bound)::INT - (40 * lower_bound)::INT) AS "from 0 to 1"
        FROM lookalikes
        WHERE rank = 1 AND lower_bound < upper_bound
        ORDER BY lower_bound, id
        """,
        engine=con,
    )
    return (plot,)


if __name__ == "__main__":
    app.run()
