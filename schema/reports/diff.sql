-- How the findings differ from those in the temporary table `old_findings`. Run diff_baseline.sql
-- first. An old and a new finding are matched in two rounds:
--
--   1. by fingerprint, which survives shifted lines;
--   2. among those left, by kind, type, function and callee. The call was then moved within its
--      function, and that is no fix.
--
-- Where several findings share a key, the nth old one in the order of lines meets the nth new one.
--
-- Columns:
--   change    new, grown, fixed, shrunk or same
--   finding   its number in the new trace; NULL if fixed
--   kind      leak, cycle, over-release, use-after-free or freed-while-held
--   type      as users call it
--   old_refs  references at fault in the old trace
--   refs      and in the new one
--   function  that has the line to fix
--   file      of that line
--   line      from 1
WITH
  sides AS MATERIALIZED (
    SELECT 0 AS is_new, * FROM old_findings UNION ALL SELECT 1, * FROM own_findings),
  by_fingerprint AS (
    SELECT *, row_number() OVER (PARTITION BY is_new, fingerprint ORDER BY line, id) AS nth
    FROM sides),
  first_round AS (
    SELECT *, count(*) OVER (PARTITION BY fingerprint, nth) = 2 AS has_match FROM by_fingerprint),
  keyed AS (
    SELECT *, iif(has_match, fingerprint || nth,
      json_array(kind, type, coalesce(function, module), callee, row_number() OVER (
        PARTITION BY is_new, has_match, kind, type, coalesce(function, module), callee
        ORDER BY line, id))) AS identity
    FROM first_round),
  -- With one max(), SQLite takes the other columns from the row that has it: here the new side.
  merged AS (
    SELECT max(is_new) AS is_new, count(*) AS sides, id, kind, type, function, file, line,
      sum(iif(is_new, 0, refs)) AS old_refs, sum(iif(is_new, refs, 0)) AS new_refs
    FROM keyed
    GROUP BY has_match, identity)
SELECT
  CASE
    WHEN sides = 1 THEN iif(is_new, 'new', 'fixed')
    WHEN new_refs = old_refs THEN 'same'
    ELSE iif(new_refs > old_refs, 'grown', 'shrunk')
  END AS change,
  iif(is_new, id, NULL) AS finding, kind, type, old_refs, new_refs AS refs, function, file, line
FROM merged
ORDER BY instr('new grown fixed shrunk same', change), id;
