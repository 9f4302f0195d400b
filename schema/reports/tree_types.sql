-- What each stack did to the types that are shown: the leaves of a call tree.
--
-- Columns:
--   stack_id     stacks.id; NULL for what no probe saw
--   taken        references
--   released     references
--   outstanding  those taken here that live objects still had at the end
--   at_fault     references that a finding blames on it
WITH blamed AS MATERIALIZED (
  SELECT c.site_id, sum(c.refs) AS refs
  FROM causes AS c
  JOIN finding_causes AS x ON x.cause_id = c.id
  GROUP BY c.site_id)
SELECT iif(s.op IN ('found', 'unseen'), NULL, s.stack_id) AS stack_id, max(s.delta, 0) AS taken,
  max(-s.delta, 0) AS released, s.outstanding AS outstanding, coalesce(b.refs, 0) AS at_fault
FROM shown_sites AS s
LEFT JOIN blamed AS b ON b.site_id = s.id
WHERE s.delta <> 0 OR s.outstanding <> 0 OR b.refs
ORDER BY s.id;
