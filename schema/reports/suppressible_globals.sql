-- For each cause that a global points into: all its objects, with the globals that point at them.
--
-- Columns:
--   id           causes.id
--   object_id    objects.id
--   name         of the variable, if known
--   module_path  of the variable; NULL if no global points at the object
SELECT x.cause_id AS id, x.object_id, g.name, m.path AS module_path
FROM outstanding AS x
LEFT JOIN globals AS g ON g.object_id = x.object_id
LEFT JOIN modules AS m ON m.id = g.module_id
WHERE x.cause_id IN (
  SELECT cause_id FROM outstanding WHERE object_id IN (SELECT object_id FROM globals))
ORDER BY 1, 2, 3, 4;
