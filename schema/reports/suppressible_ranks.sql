-- For the `keeps:N` term of suppressions. The references that an object had left are ranked by age.
-- If a singleton has its own reference and one that a user lost, their causes rank 1 and 2.
--
-- Columns:
--   id    causes.id; absent if each of its objects had one reference left
--   rank  from 1 for the oldest; the highest over its objects
WITH ranks AS (
  SELECT x.cause_id,
    sum(x.refs) OVER (
      PARTITION BY x.object_id ORDER BY x.seq NULLS LAST, x.site_id ROWS UNBOUNDED PRECEDING)
      AS rank
  FROM outstanding AS x
  JOIN objects AS o ON o.id = x.object_id AND o.count > 1)
SELECT cause_id AS id, max(rank) AS rank
FROM ranks
WHERE cause_id IS NOT NULL
GROUP BY cause_id
ORDER BY 1;
