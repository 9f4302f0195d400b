-- One row for each rule that `refcnt-analyze suppress` writes. A rule names functions and not
-- lines, so that it survives edits, and otherwise matches as little beyond its finding as it can.
--
-- Columns:
--   kind      leak, for cycles too, or the kind of imbalance
--   type      as users call it
--   owner     the function that has the line at fault, if it has a name
--   callee    the function that the owner calls there
--   caller    the function that called the owner, if it is the user's
--   function  the innermost one, if there is no owner
--   module    of the line at fault, if there is no owner
--   location  of one line at fault
SELECT iif(c.kind = 'cycle', 'leak', c.kind) AS kind, c.type AS type, o.function AS owner,
  iif(a.id <> c.stack_id, s.callee, NULL) AS callee,
  iif(m.is_own AND o.function IS NOT NULL, f.function, NULL) AS caller,
  iif(a.id IS NULL, i.function, NULL) AS function,
  iif(o.function IS NULL, coalesce(o.module, i.module), NULL) AS module,
  min(coalesce(o.location, i.location)) AS location
FROM finding_causes AS x
JOIN causes AS c ON c.id = x.cause_id
JOIN sites AS s ON s.id = c.site_id
LEFT JOIN stacks AS a ON a.id = s.owner_stack_id AND s.op NOT IN ('found', 'unseen')
LEFT JOIN locations AS o ON o.frame_id = a.frame_id
LEFT JOIN stacks AS outward ON outward.id = a.parent_id
LEFT JOIN frames AS f ON f.id = outward.frame_id
LEFT JOIN modules AS m ON m.id = f.module_id
LEFT JOIN stacks AS b ON b.id = c.stack_id
LEFT JOIN locations AS i ON i.frame_id = b.frame_id
GROUP BY 1, 2, 3, 4, 5, 6, 7
-- A cause counts for the first rule that matches it, so the narrower rules of a finding come first.
ORDER BY min(x.finding_id), caller IS NULL, 1, 2, 3, 4, 5, 6, 7;
