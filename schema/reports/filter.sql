-- What --type, --process, --module and --function leave to be shown. It makes temporary tables
-- that other reports join, so run it first.
--
-- Parameters:
--   :types       a JSON array of globs; NULL for all
--   :processes   the same, for a process's number, pid, program or command
--   :modules     the same, for a module that a stack must pass through
--   :functions   the same, for a function that a stack must pass through
--   :bystanders  1 to include shells, compilers and other tools
--   :hide_arguments  1 to cut each command down to its program

-- Each command as a report may print it. A program's name that has a space is in single quotes.
CREATE TEMP TABLE shown_commands (command TEXT PRIMARY KEY, shown TEXT) WITHOUT ROWID;

INSERT INTO shown_commands
SELECT command, iif(:hide_arguments,
  rtrim(substr(command, 1, instr(command || ' ', iif(command GLOB '''*', ''' ', ' ')))), command)
FROM (SELECT command FROM processes UNION SELECT command FROM traces)
WHERE command IS NOT NULL;

-- Whatever users may call a process. A number names a pid only if no process has it as its id.
CREATE TEMP VIEW process_names (process_id, name) AS
SELECT id, CAST(id AS TEXT) FROM processes
UNION ALL
SELECT id, CAST(pid AS TEXT) FROM processes WHERE pid NOT IN (SELECT id FROM processes)
UNION ALL
SELECT id, command FROM processes WHERE command IS NOT NULL
UNION ALL
SELECT x.process_id, m.name
FROM process_modules AS x
JOIN modules AS m ON m.id = x.module_id AND m.is_program;

-- The processes that :processes and :bystanders leave.
CREATE TEMP TABLE chosen_processes (id INTEGER PRIMARY KEY);

INSERT INTO chosen_processes
SELECT id
FROM processes
WHERE (:bystanders OR NOT is_bystander)
  AND (:processes IS NULL OR id IN (
    SELECT n.process_id
    FROM process_names AS n
    JOIN json_each(:processes) AS g ON n.name GLOB g.value OR n.name = g.value));

-- The notes that an `unchecked:` rule accepts. The analyzer fills it.
CREATE TEMP TABLE accepted_notes (id INTEGER PRIMARY KEY);

-- The notes that rule out a clean verdict, though no event is missing. Some always do, such as a
-- module without debug info. Others do only if no process with that module caused an event itself.
CREATE TEMP VIEW barring_notes AS
SELECT n.id
FROM notes AS n
JOIN processes AS p ON p.trace_id = n.trace_id
WHERE n.bars IS NOT NULL AND n.id NOT IN accepted_notes AND p.id IN chosen_processes
  AND (n.module_id IS NULL OR EXISTS (
    SELECT 1 FROM process_modules AS x WHERE x.process_id = p.id AND x.module_id = n.module_id))
GROUP BY n.id
HAVING n.bars = 'always'
  OR NOT max(iif(n.module_id IS NULL, p.events > 0, p.id IN active_processes));

-- The types that :types leaves in those processes.
CREATE TEMP TABLE shown_types (process_id INTEGER, type TEXT, PRIMARY KEY (process_id, type))
WITHOUT ROWID;

INSERT INTO shown_types
SELECT t.process_id, t.type
FROM type_totals AS t
JOIN tracked AS k ON k.id = t.tracked_id
WHERE t.process_id IN chosen_processes
  AND (:types IS NULL OR EXISTS (
    SELECT 1 FROM json_each(:types) AS g
    WHERE t.type GLOB g.value OR g.value IN (t.type, k.name)));

-- The frames that a filter matches: 1 for :modules, 2 for :functions, 3 for both.
CREATE TEMP TABLE matched_frames (id INTEGER PRIMARY KEY, bits INTEGER);

INSERT INTO matched_frames
SELECT f.id,
  EXISTS (SELECT 1 FROM json_each(:modules) AS g
          WHERE m.name GLOB g.value OR m.path GLOB g.value OR g.value IN (m.name, m.path))
  + 2 * EXISTS (SELECT 1 FROM json_each(:functions) AS g
                WHERE f.function GLOB g.value OR f.function = g.value)
FROM frames AS f
LEFT JOIN modules AS m ON m.id = f.module_id
WHERE :modules IS NOT NULL OR :functions IS NOT NULL;

-- The stacks that :modules or :functions leave out; 0 stands for no stack. The walk goes from the
-- outermost frames inward, collecting the bits of matched_frames, and stops once it has both.
CREATE TEMP TABLE hidden_stacks (id INTEGER PRIMARY KEY);

INSERT INTO hidden_stacks
WITH RECURSIVE
  tree (id, parent, frame_id) AS MATERIALIZED (
    SELECT id, coalesce(parent_id, 0), frame_id
    FROM stacks
    WHERE (:modules IS NOT NULL OR :functions IS NOT NULL) AND id > coalesce(parent_id, 0)),
  walk (id, bits) AS (
    SELECT 0, (:modules IS NULL) + 2 * (:functions IS NULL)
    UNION ALL
    SELECT t.id, w.bits | m.bits
    FROM walk AS w
    JOIN tree AS t ON t.parent = w.id
    JOIN matched_frames AS m ON m.id = t.frame_id
    WHERE w.bits < 3)
SELECT id FROM walk WHERE bits < 3;

-- The sites that every filter leaves.
CREATE TEMP VIEW shown_sites AS
SELECT s.id, s.process_id, s.type, s.op, s.stack_id, s.delta, s.outstanding, s.bytes
FROM sites AS s
JOIN shown_types AS t ON t.process_id = s.process_id AND t.type = s.type
WHERE coalesce(s.stack_id, 0) NOT IN hidden_stacks;
