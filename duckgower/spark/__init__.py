"""gower.knn and gower.pairs for Spark data frames.

Each frame is dealt into blocks. A left block with a right block is a cell, and Spark brings the
rows of each cell to one task, which searches them. For knn, a window then keeps the best k of each
left row's candidates. Spark and Numba are imported late, so that importing duckgower needs neither.
"""

from duckgower.spark.api import knn, pairs

__all__ = ["knn", "pairs"]
