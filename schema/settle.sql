-- Groups the causes that are not in `excuses` into findings, and fills the tables of views.sql.
-- To judge a stored database again in the sqlite3 shell, change `excuses` and run this file.
--
-- Parameters:
--   :open        1 to count what was alive in processes that did not exit
--   :bystanders  1 to count processes that have none of the user's code
--   :skipped     a JSON array of more functions to pass over as wrappers, as --skip does

DELETE FROM settlement;
DELETE FROM owners;
DELETE FROM findings;
DELETE FROM finding_causes;
DELETE FROM finding_objects;

INSERT INTO owners (site_id, stack_id, frame_id, callee)
SELECT s.id, s.owner_stack_id, k.frame_id, s.callee
FROM sites AS s
LEFT JOIN stacks AS k ON k.id = s.owner_stack_id;

REPLACE INTO owners (site_id, stack_id, frame_id, callee)
WITH RECURSIVE
  skipped AS MATERIALIZED (
    SELECT id FROM frames WHERE function IN (SELECT value FROM json_each(:skipped))),
  climb (site_id, stack_id, frame_id, callee) AS (
    SELECT site_id, stack_id, frame_id, callee FROM owners WHERE frame_id IN skipped
    UNION ALL
    SELECT c.site_id, caller.id, caller.frame_id, f.function
    FROM climb AS c
    JOIN frames AS f ON f.id = c.frame_id
    JOIN stacks AS k ON k.id = c.stack_id
    JOIN stacks AS caller ON caller.id = k.parent_id
    WHERE c.frame_id IN skipped)
SELECT site_id, stack_id, frame_id, callee FROM climb WHERE frame_id NOT IN skipped;

CREATE TEMP TABLE _counted AS
SELECT c.id, c.kind, c.type, f.place, c.refs, c.parent_id, c.is_consequence
FROM causes AS c
JOIN processes AS p ON p.id = c.process_id
JOIN owners AS o ON o.site_id = c.site_id
LEFT JOIN frames AS f ON f.id = o.frame_id
WHERE (c.state = 'final' OR c.state = 'open' AND :open)
  AND (NOT p.is_bystander OR :bystanders)
  AND c.id NOT IN (SELECT cause_id FROM excuses);

-- The causes that count. A cause goes with its parent if that counts too, and otherwise with the
-- others of its line. Each bug is known by the largest cause of its leading line.
CREATE TEMP TABLE _causes (
  id INTEGER PRIMARY KEY,
  bug INTEGER NOT NULL,
  is_direct INTEGER NOT NULL
);

INSERT INTO _causes (id, bug, is_direct)
SELECT c.id,
  first_value(c.id) OVER (
    PARTITION BY coalesce(p.kind, c.kind), coalesce(p.type, c.type),
      iif(p.id IS NULL, c.place, p.place)
    ORDER BY p.id IS NOT NULL, c.refs DESC, c.id),
  p.id IS NULL OR NOT c.is_consequence
FROM _counted AS c
LEFT JOIN _counted AS p ON p.id = c.parent_id;

CREATE TEMP TABLE _members (
  object_id INTEGER NOT NULL,
  bug INTEGER NOT NULL,
  is_direct INTEGER NOT NULL,
  PRIMARY KEY (object_id, bug)
) WITHOUT ROWID;

INSERT OR IGNORE INTO _members (object_id, bug, is_direct)
SELECT r.object_id, c.bug, 1
FROM outstanding AS r
CROSS JOIN _causes AS c ON c.id = r.cause_id
WHERE c.is_direct;

INSERT OR IGNORE INTO _members (object_id, bug, is_direct)
SELECT o.id, c.bug, o.fate = 'freed' AND c.is_direct
FROM objects AS o
CROSS JOIN _causes AS c ON c.id = o.cause_id;

INSERT OR IGNORE INTO _members (object_id, bug, is_direct)
SELECT r.object_id, c.bug, 0
FROM outstanding AS r
CROSS JOIN _causes AS c ON c.id = r.cause_id
WHERE NOT c.is_direct;

-- An object whose own cause is excused still counts if one that counts holds it.
CREATE TEMP TABLE _holds AS
SELECT r.holder_id, r.object_id
FROM outstanding AS r
CROSS JOIN objects AS o ON o.id = r.object_id
WHERE (SELECT count(*) FROM causes) > (SELECT count(*) FROM _causes)
  AND r.holder_id IS NOT NULL
  AND o.fate <> 'kept'
  AND NOT EXISTS (SELECT 1 FROM _members AS m WHERE m.object_id = r.object_id);

-- For the walk below.
CREATE INDEX temp._holds_by_holder ON _holds (holder_id, object_id);

INSERT INTO _members (object_id, bug, is_direct)
WITH RECURSIVE held (object_id, bug) AS (
  SELECT h.object_id, min(m.bug)
  FROM _holds AS h
  CROSS JOIN _members AS m ON m.object_id = h.holder_id
  GROUP BY h.object_id
  UNION
  SELECT h.object_id, held.bug FROM held JOIN _holds AS h ON h.holder_id = held.object_id)
SELECT object_id, min(bug), 0 FROM held GROUP BY object_id;

-- What each line did, and which of its function's calls of the same callee it is. That number,
-- unlike the line's, survives edits elsewhere.
CREATE TEMP TABLE _lines AS
SELECT s.type, f.place, s.delta > 0 AS takes, sum(abs(s.delta)) AS taken,
  sum(s.outstanding) AS outstanding,
  dense_rank() OVER (
    PARTITION BY s.type, s.delta > 0, f.function, min(o.callee) ORDER BY min(f.line)) AS ordinal
FROM sites AS s
JOIN owners AS o ON o.site_id = s.id
JOIN frames AS f ON f.id = o.frame_id
WHERE s.type IN (SELECT type FROM causes) AND s.delta <> 0
GROUP BY s.type, f.place, s.delta > 0;

-- For the findings below.
CREATE INDEX temp._lines_by_place ON _lines (place, type, takes);

INSERT INTO findings (id, kind, type, fingerprint, frame_id, callee, cause_id, is_open, objects,
  refs, bytes, kept_alive, taken, returned, confidence, runner_up_frame_id)
WITH
  sizes AS (
    SELECT bug, sum(is_direct) AS objects, sum(NOT is_direct) AS kept_alive
    FROM _members
    GROUP BY bug),
  bugs AS (
    SELECT g.bug, min(c.state = 'open') AS is_open, max(c.objects) AS objects,
      sum(c.refs) AS refs, sum(c.bytes) AS bytes,
      sum(c.certainty * c.objects) / sum(c.objects) AS certainty
    FROM _causes AS g
    JOIN causes AS c ON c.id = g.id
    WHERE g.is_direct
    GROUP BY g.bug)
SELECT
  row_number() OVER (ORDER BY c.kind IN ('leak', 'cycle'), f.id IS NULL, b.bytes DESC,
    coalesce(z.objects + z.kept_alive, 0) DESC, b.refs DESC, b.certainty DESC, c.type, f.file,
    f.line, b.bug),
  c.kind, c.type,
  printf('%s:%s:%s:%s:%s:%d', c.kind, c.type,
    coalesce(replace(f.file, rtrim(f.file, replace(f.file, '/', '')), ''), m.name, ''),
    coalesce(f.function, iif(f.id IS NULL, '', printf('0x%x', f.offset))), o.callee,
    coalesce(l.ordinal, 1)),
  f.id, o.callee, b.bug, b.is_open, max(b.objects, coalesce(z.objects, 0)), b.refs, b.bytes,
  coalesce(z.kept_alive, 0), coalesce(l.taken, b.refs),
  iif(l.takes AND c.kind IN ('leak', 'cycle'), max(l.taken - l.outstanding, 0), 0),
  CASE WHEN f.id IS NULL OR b.certainty < 0.6 THEN 'low'
    WHEN b.certainty < 0.9 THEN 'medium' ELSE 'high' END,
  iif(b.certainty < 0.9 AND rival_frame.place IS NOT f.place, rival.frame_id, NULL)
FROM bugs AS b
JOIN causes AS c ON c.id = b.bug
JOIN sites AS s ON s.id = c.site_id
JOIN owners AS o ON o.site_id = c.site_id
LEFT JOIN sizes AS z ON z.bug = b.bug
LEFT JOIN frames AS f ON f.id = o.frame_id
LEFT JOIN modules AS m ON m.id = f.module_id
LEFT JOIN _lines AS l ON l.place = f.place AND l.type = c.type AND l.takes = (s.delta > 0)
LEFT JOIN owners AS rival ON rival.site_id = c.runner_up_site_id
LEFT JOIN frames AS rival_frame ON rival_frame.id = rival.frame_id;

INSERT INTO finding_causes (cause_id, finding_id)
SELECT c.id, f.id
FROM _causes AS c
JOIN findings AS f ON f.cause_id = c.bug;

INSERT INTO finding_objects (finding_id, is_direct, object_id)
SELECT c.finding_id, m.is_direct, m.object_id
FROM _members AS m
CROSS JOIN finding_causes AS c ON c.cause_id = m.bug;

DROP TABLE _counted;
DROP TABLE _causes;
DROP TABLE _members;
DROP TABLE _holds;
DROP TABLE _lines;
