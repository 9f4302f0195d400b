-- What became of the objects of each type.
--
-- Parameters:
--   :limit  at most this many rows; NULL for all
-- Columns:
--   type     as users call it
--   created  objects
--   freed    objects
--   alive    objects at the end, whether leaked, open or kept on purpose
--   leaked   those that count as leaked, after suppressions
--   peak     most objects alive at once in one process
--   gets     references taken, births aside
--   puts     references released
--   unseen   changes of a count that no probe saw
WITH totals AS (
  SELECT type, sum(created) AS created, sum(freed) AS freed, sum(alive) AS alive, max(peak) AS peak,
    sum(gets) AS gets, sum(puts) AS puts, sum(unseen) AS unseen
  FROM type_totals
  JOIN shown_types USING (process_id, type)
  GROUP BY type)
SELECT t.type AS type, t.created, t.freed, t.alive, coalesce(l.objects, 0) AS leaked, t.peak,
  t.gets, t.puts, t.unseen
FROM totals AS t
LEFT JOIN leaked AS l ON l.type = t.type
ORDER BY 5 DESC, t.alive DESC, t.created DESC, t.type
LIMIT coalesce(:limit, -1);
