-- Where each cause's references stand among those that their object had left, the oldest first.
--
-- Columns:
--   id     causes.id; absent if each of its objects had one reference left
--   place  from 1; the highest over its objects
WITH places AS (
  SELECT x.cause_id,
    sum(x.refs) OVER (
      PARTITION BY x.object_id ORDER BY x.seq NULLS LAST, x.site_id ROWS UNBOUNDED PRECEDING)
      AS place
  FROM outstanding AS x
  JOIN objects AS o ON o.id = x.object_id AND o.count > 1)
SELECT cause_id AS id, max(place) AS place
FROM places
WHERE cause_id IS NOT NULL
GROUP BY cause_id
ORDER BY 1;
