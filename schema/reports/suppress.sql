-- One row for each rule that `refcnt-analyze suppress` writes. A rule names functions and not
-- lines, so that it survives edits, and otherwise matches as little beyond its finding as it can.
--
-- Columns:
--   kind      leak, for cycles too, or the kind of imbalance
--   type      as users call it
--   owner     the function that has the line at fault, if it has a name
--   callee    the function that it calls or, without an owner, the innermost one
--   module    of that line
--   objects   how many the rule would excuse now
--   location  of one line at fault
SELECT iif(c.kind = 'cycle', 'leak', c.kind) AS kind, c.type AS type, o.function AS owner,
  CASE
    WHEN s.owner_stack_id IS NULL OR s.op IN ('found', 'unseen') THEN i.function
    WHEN s.owner_stack_id <> c.stack_id THEN s.callee
  END AS callee,
  coalesce(o.module, i.module) AS module, sum(c.objects) AS objects,
  min(coalesce(o.location, i.location)) AS location
FROM finding_causes AS x
JOIN causes AS c ON c.id = x.cause_id
JOIN sites AS s ON s.id = c.site_id
LEFT JOIN stacks AS a ON a.id = s.owner_stack_id AND s.op NOT IN ('found', 'unseen')
LEFT JOIN locations AS o ON o.frame_id = a.frame_id
LEFT JOIN stacks AS b ON b.id = c.stack_id
LEFT JOIN locations AS i ON i.frame_id = b.frame_id
GROUP BY 1, 2, 3, 4, 5
ORDER BY min(x.finding_id), 1, 2, 3, 4, 5;
