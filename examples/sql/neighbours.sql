SELECT each_top_k(${k}, a.id, angular_similarity(a.features, b.features), a.id, b.id)
       AS (rank, similarity, id, neighbour)
FROM products a CROSS JOIN products b
WHERE a.id <> b.id;
