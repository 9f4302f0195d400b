-- One side of diff.sql: the findings of this trace, and the empty temporary table `old_findings`,
-- which takes the same rows from an older one.
--
-- Columns:
--   id           findings.id
--   kind         leak, cycle, over-release, use-after-free or freed-while-held
--   type         as users call it
--   refs         references at fault
--   function     that has the line to fix
--   file         of that line
--   line         from 1
--   module       its name
--   callee       the function called there
--   fingerprint  names it across rebuilds and shifted lines
CREATE TEMP VIEW own_findings AS
SELECT f.id, f.kind, f.type, f.refs, l.function, l.file, l.line, l.module, f.callee, f.fingerprint
FROM findings AS f
LEFT JOIN locations AS l ON l.frame_id = f.frame_id;

CREATE TEMP TABLE old_findings AS SELECT * FROM own_findings LIMIT 0;

SELECT id, kind, type, refs, function, file, line, module, callee, fingerprint
FROM own_findings
ORDER BY id;
