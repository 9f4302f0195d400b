-- The call sites whose outstanding references grew between two checkpoints. Run growth_spans.sql
-- first. If a site had 2, 5, 5 and 9 references outstanding at four checkpoints, its growth is 7,
-- and it rose in 2 of 3 intervals. A site that had none at a checkpoint has no row for it.
--
-- Parameters:
--   :limit  at most this many rows; NULL for all
-- Columns:
--   growth     after, less before
--   before     references taken here that were outstanding at the first checkpoint
--   after      and at the last
--   rises      in how many of the intervals between checkpoints they grew
--   intervals  how many there were
--   type       as users call it
--   location   file:line, or module+0xoffset
--   function   that has the call site
--   callee     the function that it calls there
WITH
  amounts (position, site_id, outstanding) AS (
    SELECT m.position, c.site_id, c.outstanding
    FROM marks AS m
    JOIN checkpoint_sites AS c ON c.checkpoint_id = m.checkpoint_id
    UNION ALL
    SELECT m.position, s.id, s.outstanding
    FROM marks AS m
    JOIN sites AS s ON s.process_id = m.process_id
    WHERE m.checkpoint_id IS NULL AND s.outstanding),
  -- Summed over the stacks that share a line.
  levels AS (
    SELECT s.process_id, s.type, f.place, o.frame_id, o.callee, a.position, p.first, p.last,
      sum(a.outstanding) AS level
    FROM amounts AS a
    JOIN shown_sites AS s ON s.id = a.site_id
    JOIN spans AS p ON p.process_id = s.process_id AND p.first < p.last
    LEFT JOIN owners AS o ON o.site_id = s.id AND s.op NOT IN ('found', 'unseen')
    LEFT JOIN frames AS f ON f.id = o.frame_id
    WHERE a.position BETWEEN p.first AND p.last
    GROUP BY s.process_id, s.type, f.place, o.callee, a.position),
  -- Each level beside the one at the checkpoint before.
  steps AS (
    SELECT process_id, type, place, frame_id, callee, position, first, last, level,
      iif(lag(position) OVER site = position - 1, lag(level) OVER site, 0) AS previous
    FROM levels
    WINDOW site AS (PARTITION BY process_id, type, place, callee ORDER BY position)),
  by_process AS (
    SELECT type, place, frame_id, callee, sum(level * (position = first)) AS earlier,
      sum(level * (position = last)) AS later,
      sum(position > first AND level > previous) AS rises, last - first AS intervals
    FROM steps
    GROUP BY process_id, type, place, callee)
SELECT sum(later - earlier) AS growth, sum(earlier) AS "before", sum(later) AS "after",
  sum(rises) AS rises, sum(intervals) AS intervals, g.type,
  iif(g.frame_id IS NULL, '(unseen)', l.location) AS location, l.function, g.callee
FROM by_process AS g
LEFT JOIN locations AS l ON l.frame_id = g.frame_id
GROUP BY g.type, g.place, g.callee
HAVING growth > 0
ORDER BY growth DESC, 4 DESC, 6, 7, 8, 9, 2
LIMIT coalesce(:limit, -1);
