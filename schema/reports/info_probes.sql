-- The instructions that were patched.
--
-- Columns:
--   type      NULL for whichever type has its count at the address written
--   action    change, set, new, get, put, free, keep, checkpoint or crash
--   module    its name
--   offset    an ELF virtual address
--   function  the symbol that it lies in
SELECT DISTINCT t.name AS type, p.action, m.name AS module, printf('0x%x', p.offset) AS offset,
  p.function
FROM probes AS p
LEFT JOIN tracked AS t ON t.id = p.tracked_id
LEFT JOIN modules AS m ON m.id = p.module_id
ORDER BY m.name, p.offset, t.name, p.action, p.function;
