-- The programs and libraries.
--
-- Columns:
--   module    its name
--   role      own for the user's code, else system
--   probes    how many of its instructions were patched
--   build_id  in hexadecimal
--   path      where it was when traced
SELECT m.name AS module, iif(max(m.is_own), 'own', 'system') AS role,
  count(DISTINCT p.offset) AS probes, m.build_id, m.path
FROM modules AS m
LEFT JOIN probes AS p ON p.module_id = m.id
GROUP BY m.path, m.build_id
ORDER BY role, probes DESC, m.path, m.build_id;
