CREATE TEMPORARY EXTERNAL TABLE requests (session_id STRING, at TIMESTAMP, url STRING, agent STRING)
PARTITIONED BY (ds STRING)
ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t'
LOCATION 'examples/sql/requests';

CREATE TEMPORARY TABLE sessions (session_id STRING, seconds BIGINT, views BIGINT, landing_page INT)
PARTITIONED BY (ds STRING);

INSERT OVERWRITE TABLE sessions PARTITION (ds = '${day}')
SELECT session_id, unix_timestamp(max(at)) - unix_timestamp(min(at)), count(*), min_by(page_id(url), at)
FROM requests WHERE ds = '${day}' AND agent <> 'crawler'
GROUP BY session_id;

SELECT landing_page, count(*) AS sessions, sum(views) AS views, avg(seconds) AS seconds
FROM sessions WHERE ds = '${day}'
GROUP BY landing_page;
