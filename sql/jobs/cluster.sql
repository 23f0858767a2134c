-- result: left_position BIGINT, right_position BIGINT, cluster BIGINT, similarity DOUBLE,
--     silhouette DOUBLE

CREATE MACRO $gower.cluster(
    source, clusters := NULL, seed := 0, schema := NULL, measure := 'similarity',
    min_overlap := NULL, "exclude" := []
) AS TABLE
SELECT
    left_row AS member,
    _gower_result['cluster'] AS cluster,
    right_row AS medoid,
    _gower_result['similarity'] AS similarity,
    _gower_result['silhouette'] AS silhouette
FROM $gower._paired('cluster', source, NULL, schema, {
    'clusters': clusters, 'seed': seed, 'measure': measure, 'min_overlap': min_overlap,
    'exclude': "exclude"
});
COMMENT ON MACRO TABLE $gower.cluster IS
    'Clusters the rows of a table by k-medoids, and chooses their number if none is given.';
