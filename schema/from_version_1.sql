-- Lets a database of version 1 be read as one of version 2, without writing to it.

CREATE TEMP VIEW notes AS
SELECT id, trace_id, process_id, is_loss, text, NULL AS gap, NULL AS bars, NULL AS module_id,
  NULL AS subject
FROM main.notes;

-- Version 1 did not tell whose events they were, and has no note that depends on it.
CREATE TEMP VIEW active_processes AS SELECT id AS process_id FROM main.processes WHERE events > 0;

-- Nor did it record what it could not check, so a run without events still has no verdict.
CREATE TEMP TABLE examined_modules (module_id INTEGER PRIMARY KEY);

-- Its certainty was high from 0.75 and medium from 0.4, and it did not group causes across lines.
CREATE TEMP VIEW causes AS
SELECT id, kind, process_id, type, site_id, stack_id, state, objects, refs, bytes,
  min(0.6 + (certainty - 0.4) * 6 / 7, 1) AS certainty, runner_up_site_id, example_id, example_seq,
  death_stack_id, fault_stack_id, NULL AS parent_id, 0 AS is_consequence, NULL AS lost_stack_id,
  NULL AS holder
FROM main.causes;

-- Nor did it tell whose a reference was. The presets' rules that it stored do not ask.
CREATE TEMP TABLE cause_facts (cause_id INTEGER PRIMARY KEY, taker, maker, is_reached);
