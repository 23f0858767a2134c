-- result: left_position BIGINT, right_position BIGINT, cluster BIGINT, similarity DOUBLE

CREATE MACRO $gower.cluster(
    source, clusters, seed := 0, schema := NULL, measure := 'similarity', min_overlap := 0.5,
    "exclude" := []
) AS TABLE
SELECT
    left_row AS member,
    _gower_result['cluster'] AS cluster,
    right_row AS medoid,
    _gower_result['similarity'] AS similarity
FROM $gower._paired('cluster', source, NULL, schema, {
    'clusters': clusters, 'seed': seed, 'measure': measure, 'min_overlap': min_overlap,
    'exclude': "exclude"
});
COMMENT ON MACRO TABLE $gower.cluster IS
    'Clusters the rows of a table by k-medoids, at any size.';
