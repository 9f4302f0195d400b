-- The modules, functions and types that were not checked. notes.sql has the other gaps.
--
-- Columns:
--   kind         debug-info, functions, count, type, dropped-type or unseen-type
--   subject      the module's path, the get function or the type
--   text         for people
--   is_barring   1 if it rules out a clean verdict
--   is_accepted  1 if an `unchecked:` rule accepts it
WITH
  seen AS (SELECT DISTINCT tracked_id FROM type_totals),
  types AS (
    SELECT name, max(refuted) AS refuted
    FROM tracked
    WHERE source <> 'preset'
    GROUP BY name
    HAVING max(refuted) IS NOT NULL OR NOT max(id IN seen))
SELECT gap AS kind, subject, text, max(id IN barring_notes) AS is_barring,
  min(id IN accepted_notes) AS is_accepted
FROM notes
WHERE subject IS NOT NULL
GROUP BY gap, subject, text
UNION ALL
SELECT iif(refuted IS NULL, 'unseen-type', 'dropped-type'), name,
  name || iif(refuted IS NULL, '', ', dropped as no reference count: ' || refuted), 0, 0
FROM types
ORDER BY is_barring DESC, kind, text, subject;
