-- The functions that specs and presets name, past which a rule's `caller` is looked for.
--
-- Columns:
--   name  may be a glob
SELECT DISTINCT name FROM tracked_functions ORDER BY 1;
