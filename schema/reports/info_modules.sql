-- The programs and libraries.
--
-- Columns:
--   module    its name
--   role      own for the user's code, else system
--   probes    how many of its instructions were patched
--   build_id  in hexadecimal
--   path      where it was when traced
WITH patched AS (SELECT module_id, count(DISTINCT offset) AS probes FROM probes GROUP BY module_id)
SELECT m.name AS module, iif(m.is_own, 'own', 'system') AS role, coalesce(p.probes, 0) AS probes,
  m.build_id, m.path
FROM modules AS m
LEFT JOIN patched AS p ON p.module_id = m.id
ORDER BY m.is_own DESC, 3 DESC, m.path, m.id;
