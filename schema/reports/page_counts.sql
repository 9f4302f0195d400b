-- The count of each finding's example over its events, in at most 400 steps.
--
-- Parameters:
--   :limit  only this many of the worst findings; NULL for all
-- Columns:
--   finding   its number
--   event     the last one of the step, from 1
--   count     after it
--   low       the least count in the step
--   high      the greatest
--   op        of that event
--   location  of its call site
--   at_fault  1 if the step has the event that the finding blames
WITH
  examples AS MATERIALIZED (
    SELECT f.id AS finding, c.example_id, c.example_seq,
      (SELECT max(seq) FROM events WHERE object_id = c.example_id) AS last_seq
    FROM findings AS f
    JOIN causes AS c ON c.id = f.cause_id
    WHERE :limit IS NULL OR f.id <= :limit),
  steps AS (
    SELECT x.finding, x.example_id, max(e.seq) AS seq, min(e.count) AS low, max(e.count) AS high,
      max(e.seq IS x.example_seq) AS at_fault
    FROM examples AS x
    CROSS JOIN events AS e ON e.object_id = x.example_id
    GROUP BY x.finding, (e.seq - 1) * 400 / x.last_seq)
SELECT p.finding AS finding, p.seq AS event, e.count AS count, p.low, p.high, e.op AS op,
  l.location || coalesce(' in ' || l.function, '') AS location, p.at_fault
FROM steps AS p
JOIN events AS e ON e.object_id = p.example_id AND e.seq = p.seq
LEFT JOIN sites AS s ON s.id = e.site_id
LEFT JOIN stacks AS k ON k.id = s.owner_stack_id
LEFT JOIN locations AS l ON l.frame_id = k.frame_id
ORDER BY p.finding, p.seq;
