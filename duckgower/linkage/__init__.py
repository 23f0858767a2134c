"""Stage 5, after the joins: finds the rows that describe the same thing.

`records` scores a pair, and `candidates` finds the pairs worth scoring. From those, `groups` builds
the entities of one table and `partners` the links between two. `threshold` says where to stop.
"""
