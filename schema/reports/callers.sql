-- Per call site, which is the first frame past wrappers: the references that it moved.
--
-- Parameters:
--   :sort   the name of a column; NULL for outstanding
--   :limit  at most this many rows; NULL for all
-- Columns:
--   outstanding  references taken here that live objects still had at the end
--   taken        references taken here, births included
--   released     references released here
--   bytes        the size of the outstanding objects, for types such as malloc
--   type         as users call it
--   location     file:line, or module+0xoffset
--   function     that has the call site
--   callee       the function that it calls there
WITH totals AS (
  SELECT s.type, l.function, l.file, l.line, o.callee,
    iif(o.frame_id IS NULL, '(unseen)', l.location) AS location,
    sum(s.outstanding) AS outstanding, sum(max(s.delta, 0)) AS taken,
    sum(max(-s.delta, 0)) AS released, sum(s.bytes) AS bytes
  FROM shown_sites AS s
  LEFT JOIN owners AS o ON o.site_id = s.id AND s.op NOT IN ('found', 'unseen')
  LEFT JOIN locations AS l ON l.frame_id = o.frame_id
  WHERE s.delta <> 0 OR s.outstanding <> 0
  GROUP BY s.type, l.location, l.function, o.callee)
SELECT outstanding, taken, released, bytes, type, location, function, callee
FROM totals
ORDER BY
  CASE :sort
    WHEN 'taken' THEN -taken
    WHEN 'released' THEN -released
    WHEN 'bytes' THEN -bytes
    WHEN 'type' THEN type
    WHEN 'location' THEN printf('%s:%010d', coalesce(file, location), line)
    WHEN 'function' THEN function
    WHEN 'callee' THEN callee
  END,
  outstanding DESC, taken + released DESC, type, file, line, location, function, callee, taken
LIMIT coalesce(:limit, -1);
