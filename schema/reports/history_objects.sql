-- The objects that choose_objects.sql chose, oldest first.
--
-- Columns:
--   object      its name
--   type        as users call it
--   address     or the handle
--   process     processes.id
--   pid         the kernel's id
--   command     of that process, quoted for a shell
--   fate        freed, leaked, open, kept, inherited or execed
--   count       at the end
--   _id         objects.id
--   _threads    how many touched it
--   _run_name   its name in its own trace, for refcnt-collect --break
--   _options    of refcnt-collect
--   _run        the command that refcnt-collect ran
WITH runs AS MATERIALIZED (
  SELECT p.trace_id, t.type, count(*) AS processes,
    (SELECT min(id) FROM processes WHERE trace_id = p.trace_id) AS first_process
  FROM type_totals AS t
  JOIN processes AS p ON p.id = t.process_id
  GROUP BY p.trace_id, t.type)
SELECT n.name AS object, o.type, printf('0x%x', o.address) AS address, p.id AS process, p.pid,
  p.command, o.fate, o.count, o.id AS _id,
  (SELECT count(DISTINCT thread) FROM events WHERE object_id = o.id) AS _threads,
  o.type || '#' || o.serial || iif(r.processes > 1, '@' || (p.id - r.first_process + 1), '')
    AS _run_name,
  t.options AS _options, t.command AS _run
FROM objects AS o
JOIN object_names AS n ON n.object_id = o.id
JOIN processes AS p ON p.id = o.process_id
JOIN traces AS t ON t.id = p.trace_id
LEFT JOIN runs AS r ON r.trace_id = p.trace_id AND r.type = o.type
WHERE o.id IN chosen_objects
ORDER BY o.id;
