WITH devices AS (
  SELECT device, row_number() OVER (ORDER BY count(DISTINCT user_id) DESC) AS device_rank
  FROM clicks GROUP BY device QUALIFY device_rank <= 2
), pages AS (
  SELECT device, page_id, count(*) AS views,
         row_number() OVER (PARTITION BY device ORDER BY count(*) DESC) AS page_rank
  FROM clicks GROUP BY device, page_id QUALIFY page_rank <= 3
)
SELECT device_rank, device, page_rank, page_id, views
FROM pages JOIN devices USING (device)
ORDER BY device_rank, page_rank;
