-- What a verdict covers, the largest first.
--
-- Columns:
--   kind  type for one that had objects, or module for the user's code whose types were known
--   name  as users call it
WITH
  items (kind, name, size) AS (
    SELECT 'type', type, sum(created)
    FROM type_totals
    JOIN shown_types USING (process_id, type)
    GROUP BY type
    UNION ALL
    SELECT 'module', name, max(is_program)
    FROM modules
    WHERE id IN examined_modules
      AND NOT EXISTS (SELECT 1 FROM notes WHERE bars = 'always' AND module_id = modules.id)
      AND id IN (SELECT module_id FROM process_modules WHERE process_id IN chosen_processes)
    GROUP BY name)
SELECT kind, name FROM items ORDER BY kind, size DESC, name;
