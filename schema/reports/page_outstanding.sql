-- For the flame graph: where the references were taken that leaked or open objects still had.
-- The columns are those of tree_types.sql.
--
-- Columns:
--   stack_id     stacks.id; NULL for what no probe saw
--   taken        the same as outstanding
--   released     0
--   outstanding  references
--   at_fault     those that a finding blames on the stack; the rest only follow from them
WITH totals AS (
  SELECT x.site_id, sum(x.refs) AS refs,
    sum(iif(x.cause_id IN (SELECT cause_id FROM finding_causes), x.refs, 0)) AS at_fault
  FROM outstanding AS x
  JOIN objects AS o ON o.id = x.object_id
  WHERE o.fate = 'open' OR x.cause_id IN (SELECT cause_id FROM finding_causes)
    OR (x.cause_id IS NULL AND o.cause_id IN (SELECT cause_id FROM finding_causes))
  GROUP BY x.site_id)
SELECT iif(s.op IN ('found', 'unseen'), NULL, s.stack_id) AS stack_id, t.refs AS taken,
  0 AS released, t.refs AS outstanding, t.at_fault
FROM totals AS t
JOIN shown_sites AS s ON s.id = t.site_id
ORDER BY s.id;
