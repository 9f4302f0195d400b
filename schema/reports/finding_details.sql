-- All that is printed about findings besides their row in findings.sql. By role:
--
--   blame      frame_id is the line to fix, stack_id its stack; amount is 1 for a type like malloc
--   stack      stack_id of the get, or of the call at fault
--   death      stack_id of where the example died
--   fault      stack_id of where the imbalance showed, if that is elsewhere
--   lost       stack_id of where the references were let go; `name` is the member that had them
--   also       frame_id of another line whose references went the same way
--   runner-up  frame_id of the next best line
--   release    frame_id of a usual put
--   kept       amount objects of the type `name` are kept alive
--   global     the variable `name` points at amount of its objects
--   command    the command `name` had amount of its references
--   example    the object `name`, whose event number amount is at fault
--   ring       the member `text` of the object `name` holds the next one, taken at frame_id
--   origin     the first example is in the trace numbered amount, which alone calls it `name`
--
-- Parameters:
--   :first  the number of the first finding wanted; NULL for all
--   :last   and of the last
-- Columns:
--   finding   its number
--   role      one of the above
--   rank      orders the rows of one role
--   name      see above
--   text      see above
--   amount    see above
--   frame_id  frames.id
--   stack_id  stacks.id
WITH
  chosen AS MATERIALIZED (
    SELECT f.id, f.frame_id, f.runner_up_frame_id, f.cause_id, c.process_id, c.type, c.site_id,
      c.stack_id, c.death_stack_id, c.fault_stack_id, c.example_id, c.example_seq,
      c.lost_stack_id, c.holder
    FROM findings AS f
    JOIN causes AS c ON c.id = f.cause_id
    WHERE f.id BETWEEN coalesce(:first, 1) AND coalesce(:last, 1 << 62)),
  first_processes (trace_id, id) AS (SELECT trace_id, min(id) FROM processes GROUP BY trace_id),
  details (finding, role, rank, name, text, amount, frame_id, stack_id) AS (
    SELECT c.id, 'blame', 0, NULL, NULL, k.is_pair, c.frame_id, o.stack_id
    FROM chosen AS c
    LEFT JOIN owners AS o ON o.site_id = c.site_id
    LEFT JOIN type_totals AS t ON t.process_id = c.process_id AND t.type = c.type
    LEFT JOIN tracked AS k ON k.id = t.tracked_id
    UNION ALL
    SELECT id, 'stack', 0, NULL, NULL, NULL, NULL, stack_id FROM chosen
    UNION ALL
    SELECT id, 'death', 0, NULL, NULL, NULL, NULL, death_stack_id
    FROM chosen
    WHERE death_stack_id IS NOT NULL
    UNION ALL
    SELECT id, 'fault', 0, NULL, NULL, NULL, NULL, fault_stack_id
    FROM chosen
    WHERE fault_stack_id <> stack_id
    UNION ALL
    SELECT id, 'lost', 0, holder, NULL, NULL, NULL, lost_stack_id
    FROM chosen
    WHERE lost_stack_id IS NOT NULL OR holder IS NOT NULL
    UNION ALL
    SELECT c.id, 'also', -sum(k.refs), l.location, NULL, sum(k.refs), min(o.frame_id), NULL
    FROM chosen AS c
    JOIN frames AS blamed ON blamed.id = c.frame_id
    JOIN finding_causes AS x ON x.finding_id = c.id
    JOIN causes AS k ON k.id = x.cause_id
    JOIN owners AS o ON o.site_id = k.site_id
    JOIN frames AS f ON f.id = o.frame_id AND f.place <> blamed.place
    JOIN locations AS l ON l.frame_id = f.id
    GROUP BY c.id, l.location
    UNION ALL
    SELECT id, 'runner-up', 0, NULL, NULL, NULL, runner_up_frame_id, NULL
    FROM chosen
    WHERE runner_up_frame_id IS NOT NULL
    UNION ALL
    SELECT r.finding_id, 'release', -sum(r.weight), l.location, NULL, NULL, min(r.frame_id), NULL
    FROM finding_releases AS r
    JOIN locations AS l ON l.frame_id = r.frame_id
    WHERE r.finding_id BETWEEN coalesce(:first, 1) AND coalesce(:last, 1 << 62)
    GROUP BY r.finding_id, l.location
    UNION ALL
    SELECT finding_id, 'kept', -objects, type, NULL, objects, NULL, NULL
    FROM keeps_alive
    WHERE finding_id BETWEEN coalesce(:first, 1) AND coalesce(:last, 1 << 62)
    UNION ALL
    SELECT finding_id, 'global', -objects, name, NULL, objects, NULL, NULL
    FROM finding_globals
    WHERE finding_id BETWEEN coalesce(:first, 1) AND coalesce(:last, 1 << 62)
    UNION ALL
    SELECT finding_id, 'command', -sum(refs), shown, NULL, sum(refs), NULL, NULL
    FROM finding_processes
    LEFT JOIN shown_commands USING (command)
    WHERE finding_id BETWEEN coalesce(:first, 1) AND coalesce(:last, 1 << 62)
    GROUP BY finding_id, shown
    UNION ALL
    SELECT c.id, 'example', 0, n.name, NULL, c.example_seq, NULL, NULL
    FROM chosen AS c
    JOIN object_names AS n ON n.object_id = c.example_id
    UNION ALL
    SELECT c.id, 'example', n.object_id, n.name, NULL, NULL, NULL, NULL
    FROM chosen AS c
    CROSS JOIN object_names AS n ON n.object_id IN (
      SELECT object_id FROM finding_objects
      WHERE finding_id = c.id AND is_direct = 1 AND object_id <> c.example_id
      ORDER BY object_id LIMIT 4)
    UNION ALL
    SELECT c.id, 'ring', r.position, n.name, r.member, NULL, o.frame_id, NULL
    FROM chosen AS c
    JOIN rings AS r ON r.cause_id = c.cause_id
    JOIN object_names AS n ON n.object_id = r.holder_id
    LEFT JOIN owners AS o ON o.site_id = r.site_id
    UNION ALL
    SELECT c.id, 'origin', 0, printf('%s#%d@%d', o.type, o.serial, p.id - z.id + 1), NULL,
      p.trace_id, NULL, NULL
    FROM chosen AS c
    JOIN objects AS o ON o.id = c.example_id
    JOIN processes AS p ON p.id = o.process_id
    JOIN first_processes AS z ON z.trace_id = p.trace_id)
SELECT finding, role, rank, name, text, amount, frame_id, stack_id
FROM details
ORDER BY finding, role, rank, name;
