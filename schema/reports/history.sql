-- Every change of the count of the objects that choose_objects.sql chose.
--
-- Parameters:
--   :unpaired  1 to hide the gets and puts that pair up
--   :limit     at most this many rows; NULL for all
-- Columns:
--   object           its name
--   event            from 1 in each object, as refcnt-collect --break counts
--   op               new, get, put or free; found or unseen for what no probe saw
--   delta            references taken or, if negative, released
--   count            after the event
--   pair             the event that released this reference, or took it
--   remark           lost, outstanding, held by another object, or the fault
--   thread           the kernel's id
--   location         of the call site: file:line, or module+0xoffset
--   function         that has the call site
--   _id              objects.id
--   _stack_id        stacks.id
--   _owner_stack_id  the same, from the call site outward
--   _is_at_fault     1 if this is the event to look at
WITH
  changes AS (
    SELECT object_id, seq, op, delta, count, pair_seq, fault, thread, site_id, stack_id
    FROM events
    WHERE object_id IN chosen_objects
    UNION ALL
    SELECT object_id, seq, op, delta, count, pair_seq, fault, thread, site_id, stack_id
    FROM unseen_changes
    WHERE object_id IN chosen_objects),
  -- What became of the unpaired references of a site: a lost one outranks a held one.
  ends AS MATERIALIZED (
    SELECT x.object_id, x.site_id, max(x.cause_id IS NOT NULL AND o.fate = 'leaked') AS is_lost,
      CASE
        WHEN n.name IS NOT NULL THEN 'held by ' || n.name || coalesce('.' || x.member, '')
        WHEN o.fate = 'leaked' THEN 'lost'
        ELSE 'outstanding'
      END AS remark
    FROM outstanding AS x
    JOIN objects AS o ON o.id = x.object_id
    LEFT JOIN object_names AS n ON n.object_id = x.holder_id
    WHERE x.object_id IN chosen_objects
    GROUP BY x.object_id, x.site_id
    UNION ALL
    SELECT o.id, c.site_id, 1, 'to blame for the ' || c.kind
    FROM objects AS o
    JOIN causes AS c ON c.id = o.cause_id AND c.kind = 'over-release'
    WHERE o.id IN chosen_objects)
SELECT n.name AS object, e.seq AS event, e.op, e.delta, e.count, e.pair_seq AS pair,
  coalesce(e.fault, x.remark) AS remark, e.thread,
  coalesce(f.file || ':' || f.line, m.name || printf('+0x%x', f.offset)) AS location, f.function,
  e.object_id AS _id,
  e.stack_id AS _stack_id, k.id AS _owner_stack_id,
  e.fault IS NOT NULL OR x.is_lost AS _is_at_fault
FROM changes AS e
CROSS JOIN object_names AS n ON n.object_id = e.object_id
LEFT JOIN ends AS x ON e.pair_seq IS NULL AND x.object_id = e.object_id AND x.site_id = e.site_id
LEFT JOIN sites AS s ON s.id = e.site_id
LEFT JOIN owners AS w ON w.site_id = e.site_id
LEFT JOIN stacks AS k ON k.id = coalesce(w.stack_id, s.owner_stack_id, e.stack_id)
LEFT JOIN frames AS f ON f.id = k.frame_id
LEFT JOIN modules AS m ON m.id = f.module_id
WHERE :unpaired IS NOT 1 OR e.pair_seq IS NULL OR e.fault IS NOT NULL
ORDER BY _id, event
LIMIT coalesce(:limit, -1);
