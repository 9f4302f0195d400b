-- Where each cause's references stand among those that their object had left, the oldest first.
-- The newest that has no holder is placed last of all, so that a surplus is always blamed.
--
-- Columns:
--   id     causes.id; absent if each of its objects had one reference left
--   place  from 1; the highest over its objects
WITH places AS (
  SELECT x.cause_id,
    iif(count(x.cause_id) OVER later, sum(x.refs) OVER earlier, o.count) AS place
  FROM outstanding AS x
  JOIN objects AS o ON o.id = x.object_id AND o.count > 1
  WINDOW
    by_age AS (PARTITION BY x.object_id ORDER BY x.seq NULLS LAST, x.site_id),
    earlier AS (by_age ROWS UNBOUNDED PRECEDING),
    later AS (by_age ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING))
SELECT cause_id AS id, max(place) AS place
FROM places
WHERE cause_id IS NOT NULL
GROUP BY cause_id
ORDER BY 1;
