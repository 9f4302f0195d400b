-- The objects that were alive at the end, oldest first.
--
-- Parameters:
--   :finding  only the objects of this finding; NULL for all
--   :limit    at most this many rows; NULL for all
-- Columns:
--   object    its name
--   address   or the handle
--   fate      leaked; open if its process did not exit; kept if on purpose
--   count     at the end
--   bytes     its size, for types such as malloc
--   finding   the number of one that explains it; NULL if it is suppressed or not judged
--   location  of its birth
--   function  that created it
WITH births AS MATERIALIZED (
  SELECT s.process_id, s.type, s.stack_id, l.location, l.function
  FROM sites AS s
  JOIN owners AS w ON w.site_id = s.id
  JOIN locations AS l ON l.frame_id = w.frame_id
  WHERE s.op = 'new'
  GROUP BY s.process_id, s.type, s.stack_id)
SELECT n.name AS object, printf('0x%x', o.address) AS address, o.fate, o.count, o.size AS bytes,
  c.finding_id AS finding, b.location, b.function
FROM objects AS o
CROSS JOIN shown_types AS t ON t.process_id = o.process_id AND t.type = o.type
CROSS JOIN object_names AS n ON n.object_id = o.id
LEFT JOIN finding_causes AS c ON c.cause_id = o.cause_id
LEFT JOIN births AS b
  ON b.process_id = o.process_id AND b.type = o.type AND b.stack_id = o.birth_stack_id
WHERE o.fate IN ('leaked', 'open', 'kept')
  AND (:finding IS NULL
    OR o.id IN (SELECT object_id FROM finding_objects WHERE finding_id = :finding))
ORDER BY o.id
LIMIT coalesce(:limit, -1);
