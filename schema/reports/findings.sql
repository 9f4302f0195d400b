-- The findings of leaks, imbalance and check, worst first.
--
-- Parameters:
--   :leaks      0 to leave out leaks and cycles
--   :imbalance  0 to leave out the other kinds
--   :limit      at most this many; NULL for all
-- Columns:
--   finding      its number
--   kind         leak, cycle, over-release, use-after-free or freed-while-held
--   type         as users call it
--   objects      how many it touched directly
--   refs         references lost, released in excess, or cut off
--   bytes        the size of those objects, for types such as malloc
--   kept_alive   other objects that leaked because of it
--   function     that has the line to fix
--   file         of that line
--   line         from 1
--   module       its name
--   callee       the function called there
--   taken        references taken on that line; NULL for an imbalance
--   returned     those that came back
--   confidence   high, medium or low
--   is_open      1 if none of its processes reached its exit
--   example      the name of one object
--   fingerprint  names it across rebuilds and shifted lines
SELECT id AS finding, kind, type, objects, refs, bytes, kept_alive, function, file, line, module,
  callee, taken, returned, confidence, is_open, example, fingerprint
FROM leaks
WHERE :leaks IS NOT 0
UNION ALL
SELECT id, kind, type, objects, refs, 0, 0, function, file, line, module,
  callee, NULL, NULL, confidence, 0, example, fingerprint
FROM imbalance
WHERE :imbalance IS NOT 0
ORDER BY finding
LIMIT coalesce(:limit, -1);
