-- Lets a database of version 1 be read as one of version 2, without writing to it.

CREATE TEMP VIEW notes AS
SELECT id, trace_id, process_id, is_loss, text, NULL AS gap, NULL AS bars, NULL AS module_id,
  NULL AS subject
FROM main.notes;

-- Version 1 did not tell whose events they were, and has no note that depends on it.
CREATE TEMP VIEW active_processes AS SELECT id AS process_id FROM main.processes WHERE events > 0;

-- Nor did it record what it could not check, so a run without events still has no verdict.
CREATE TEMP TABLE examined_modules (module_id INTEGER PRIMARY KEY);
