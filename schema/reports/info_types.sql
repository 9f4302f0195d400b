-- What was tracked.
--
-- Columns:
--   type     the section of a spec or preset, or the struct
--   source   spec, preset, discovered or annotated
--   probes   how many instructions were patched for it alone
--   objects  how many were created
--   refuted  why a guess turned out to be no reference count
--   origin   the spec, the preset, or why discovery chose it
WITH
  patched AS (SELECT tracked_id, count(*) AS probes FROM probes GROUP BY tracked_id),
  made AS (SELECT tracked_id, sum(created) AS objects FROM type_totals GROUP BY tracked_id)
SELECT t.name AS type, t.source, coalesce(max(p.probes), 0) AS probes,
  coalesce(sum(m.objects), 0) AS objects, t.refuted, t.origin
FROM tracked AS t
LEFT JOIN patched AS p ON p.tracked_id = t.id
LEFT JOIN made AS m ON m.tracked_id = t.id
GROUP BY t.name, t.source, t.origin, t.refuted
ORDER BY 4 DESC, 1, 2, 5, 6;
