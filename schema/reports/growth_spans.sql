-- Which checkpoints growth.sql compares in each process, in the temporary tables `marks` and
-- `spans`. The end of a process is a last mark, named end.
--
-- Parameters:
--   :from  a checkpoint's name, or its number in its process; NULL for the first
--   :to    the same; NULL for the last, or for the end if there is no later one
-- Columns:
--   process  processes.id
--   command  quoted for a shell
--   from     the first mark: its number and name
--   to       the last mark
CREATE TEMP TABLE IF NOT EXISTS marks AS
SELECT process_id, row_number() OVER (PARTITION BY process_id ORDER BY id) AS position, name,
  id AS checkpoint_id
FROM checkpoints
UNION ALL
SELECT process_id, count(*) + 1, 'end', NULL FROM checkpoints GROUP BY process_id;

CREATE TEMP TABLE IF NOT EXISTS spans AS
WITH ends AS (
  SELECT process_id,
    coalesce(min(position) FILTER (WHERE name = :from),
      min(position) FILTER (WHERE :from IS NULL OR CAST(position AS TEXT) = :from)) AS first,
    coalesce(max(position) FILTER (WHERE name = :to),
      max(position) FILTER (WHERE CAST(position AS TEXT) = :to)) AS last,
    count(checkpoint_id) AS checkpoints
  FROM marks
  WHERE process_id IN (SELECT process_id FROM shown_types)
  GROUP BY process_id)
SELECT process_id, first, iif(:to IS NULL, max(checkpoints, first + 1), last) AS last
FROM ends;

SELECT s.process_id AS process, p.command,
  a.position || coalesce(' (' || nullif(a.name, '') || ')', '') AS "from",
  b.position || coalesce(' (' || nullif(b.name, '') || ')', '') AS "to"
FROM spans AS s
JOIN processes AS p ON p.id = s.process_id
JOIN marks AS a ON a.process_id = s.process_id AND a.position = s.first
JOIN marks AS b ON b.process_id = s.process_id AND b.position = s.last
WHERE s.first < s.last
ORDER BY s.process_id;
