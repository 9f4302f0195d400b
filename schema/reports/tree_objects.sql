-- The same as tree_types.sql, for the objects in the temporary table `chosen_objects`.
--
-- Columns:
--   stack_id     stacks.id; NULL for what no probe saw
--   taken        references
--   released     references
--   outstanding  those taken here that the objects still had at the end
--   at_fault     references that a finding blames on it
WITH parts (site_id, delta, outstanding, at_fault) AS (
  SELECT site_id, delta, 0, 0 FROM events WHERE object_id IN chosen_objects AND delta <> 0
  UNION ALL
  SELECT site_id, delta, 0, 0 FROM unseen_changes WHERE object_id IN chosen_objects
  UNION ALL
  SELECT site_id, 0, refs, iif(cause_id IN (SELECT cause_id FROM finding_causes), refs, 0)
  FROM outstanding
  WHERE object_id IN chosen_objects
  UNION ALL
  SELECT c.site_id, 0, 0, iif(count(*) = c.objects, c.refs, count(*))
  FROM objects AS o
  JOIN causes AS c ON c.id = o.cause_id AND c.kind NOT IN ('leak', 'cycle')
  JOIN finding_causes AS x ON x.cause_id = c.id
  WHERE o.id IN chosen_objects
  GROUP BY c.id),
totals AS (
  SELECT site_id, sum(max(delta, 0)) AS taken, sum(max(-delta, 0)) AS released,
    sum(outstanding) AS outstanding, sum(at_fault) AS at_fault
  FROM parts
  GROUP BY site_id)
SELECT iif(s.op IN ('found', 'unseen'), NULL, s.stack_id) AS stack_id, t.taken, t.released,
  t.outstanding, t.at_fault
FROM totals AS t
JOIN sites AS s ON s.id = t.site_id
WHERE coalesce(s.stack_id, 0) NOT IN hidden_stacks
ORDER BY s.id;
