SELECT each_top_k(${k}, page_id, clicks, page_id, user_id) AS (rank, clicks, page_id, user_id)
FROM clicks;
