-- The verdict, and views for asking about it. Everything here depends on suppressions and options,
-- so a command that is given a database makes temporary copies and fills those from settle.sql.

-- One row, by which a command knows that it would come to the stored verdict.
CREATE TABLE IF NOT EXISTS settlement (
  key INTEGER NOT NULL -- a hash of the excuses and options
);

-- A cause that was suppressed or filtered out.
CREATE TABLE IF NOT EXISTS excuses (
  cause_id INTEGER PRIMARY KEY, -- causes.id
  rule TEXT                     -- the suppression; NULL for a filter
);

-- The frame that answers for a site: the first one past wrappers and what --skip names.
CREATE TABLE IF NOT EXISTS owners (
  site_id INTEGER PRIMARY KEY, -- sites.id
  stack_id INTEGER,            -- stacks.id, from that frame outward
  frame_id INTEGER,            -- frames.id
  callee TEXT                  -- the function that it called
);

-- One bug: the causes of one kind and type that share a line.
CREATE TABLE IF NOT EXISTS findings (
  id INTEGER PRIMARY KEY,      -- from 1, worst first
  kind TEXT NOT NULL,          -- leak, cycle, over-release, use-after-free or freed-while-held
  type TEXT NOT NULL,          -- as users call it
  fingerprint TEXT NOT NULL,   -- names it across rebuilds and shifted lines
  frame_id INTEGER,            -- frames.id of the line to fix; NULL if no probe saw the reference
  callee TEXT,                 -- the function called there
  cause_id INTEGER NOT NULL,   -- causes.id of the largest cause, which supplies the example
  is_open INTEGER NOT NULL,    -- 1 if none of its processes reached its exit
  objects INTEGER NOT NULL,    -- how many it touched directly
  refs INTEGER NOT NULL,       -- references lost, released in excess, or cut off
  bytes INTEGER NOT NULL,      -- the size of those objects, for types such as malloc
  kept_alive INTEGER NOT NULL, -- other objects that leaked because of it
  taken INTEGER NOT NULL,      -- references taken on that line or, for a put, released
  returned INTEGER NOT NULL,   -- references taken on that line that came back
  confidence TEXT NOT NULL,    -- high, medium or low
  runner_up_frame_id INTEGER   -- frames.id of the next best line, if it is close
);

-- The causes that make up each finding.
CREATE TABLE IF NOT EXISTS finding_causes (
  cause_id INTEGER PRIMARY KEY, -- causes.id
  finding_id INTEGER NOT NULL   -- findings.id
);

-- The objects of each finding. One with two bugs is in both; one kept alive is in only one.
CREATE TABLE IF NOT EXISTS finding_objects (
  finding_id INTEGER NOT NULL, -- findings.id
  is_direct INTEGER NOT NULL,  -- 0 if it is only kept alive by other objects
  object_id INTEGER NOT NULL,  -- objects.id
  PRIMARY KEY (finding_id, is_direct, object_id)
) WITHOUT ROWID;

-- Frames with their module, and a location to print.
CREATE VIEW IF NOT EXISTS locations (
  frame_id,   -- frames.id
  function,   -- demangled
  file,       -- the source file
  line,       -- from 1
  module,     -- its name
  offset,     -- an ELF virtual address
  is_inlined, -- 1 if the function was inlined into its caller
  source,     -- the text of the line
  location    -- file:line, or module+0xoffset
) AS
SELECT f.id, f.function, f.file, f.line, m.name, f.offset, f.is_inlined, f.source,
  coalesce(f.file || ':' || f.line, printf('%s+0x%x', m.name, f.offset))
FROM frames AS f
LEFT JOIN modules AS m ON m.id = f.module_id;

-- Every frame of every site's stack. For a few stacks of a large trace, follow stacks.parent_id.
CREATE VIEW IF NOT EXISTS stack_frames (
  stack_id, -- stacks.id
  level,    -- 0 for the innermost frame
  frame_id, -- frames.id
  function, -- demangled
  file,     -- the source file
  line,     -- from 1
  module,   -- its name
  offset    -- an ELF virtual address
) AS
WITH RECURSIVE walk (stack_id, level, at) AS (
  SELECT DISTINCT stack_id, 0, stack_id FROM sites WHERE stack_id IS NOT NULL
  UNION ALL
  SELECT w.stack_id, w.level + 1, s.parent_id
  FROM walk AS w
  JOIN stacks AS s ON s.id = w.at
  WHERE s.parent_id IS NOT NULL
)
SELECT w.stack_id, w.level, l.frame_id, l.function, l.file, l.line, l.module, l.offset
FROM walk AS w
JOIN stacks AS s ON s.id = w.at
JOIN locations AS l ON l.frame_id = s.frame_id;

-- The names that commands print and accept.
CREATE VIEW IF NOT EXISTS object_names (
  object_id, -- objects.id
  name       -- TYPE#SERIAL, followed by @ and processes.id if several processes have that type
) AS
SELECT o.id, o.type || '#' || o.serial || iif(o.type IN (
  SELECT type FROM type_totals GROUP BY type HAVING count(*) > 1), '@' || o.process_id, '')
FROM objects AS o;

-- Each put with the get that it released.
CREATE VIEW IF NOT EXISTS pairs (
  object_id,   -- objects.id
  get_seq,     -- events.seq of the birth or get
  put_seq,     -- events.seq of the put
  get_site_id, -- sites.id
  put_site_id, -- sites.id
  held_for     -- the difference of their stamps
) AS
SELECT p.object_id, g.seq, p.seq, g.site_id, p.site_id, p.stamp - g.stamp
FROM events AS p
JOIN events AS g ON g.object_id = p.object_id AND g.seq = p.pair_seq
WHERE p.pair_seq < p.seq;

-- Which live object holds which at the end.
CREATE VIEW IF NOT EXISTS holders (
  holder_id, -- objects.id
  object_id, -- objects.id of the one held
  member,    -- the member of the holder that leads to it
  refs,      -- how many references
  site_id,   -- sites.id of where they were taken
  evidence   -- pointer, habit or annotation
) AS
SELECT holder_id, object_id, member, refs, site_id, evidence
FROM outstanding
WHERE holder_id IS NOT NULL;

-- The leaked objects that count, after suppressions, whether direct or not.
CREATE VIEW IF NOT EXISTS leaked (
  type,    -- as users call it
  objects, -- how many
  bytes    -- their size, for types such as malloc
) AS
SELECT type, count(*), sum(size)
FROM objects
WHERE id IN (
  SELECT x.object_id
  FROM findings AS f
  JOIN finding_objects AS x ON x.finding_id = f.id
  WHERE f.kind IN ('leak', 'cycle'))
GROUP BY type;

-- What each finding keeps alive besides its own objects.
CREATE VIEW IF NOT EXISTS keeps_alive (
  finding_id, -- findings.id
  type,       -- as users call it
  objects     -- how many
) AS
SELECT x.finding_id, o.type, count(*)
FROM finding_objects AS x
JOIN objects AS o ON o.id = x.object_id
WHERE NOT x.is_direct
GROUP BY x.finding_id, o.type;

-- Where the references taken on a finding's line are normally released.
CREATE VIEW IF NOT EXISTS finding_releases (
  finding_id, -- findings.id
  frame_id,   -- frames.id of the put
  weight      -- greater for the more usual ones
) AS
SELECT c.finding_id, o.frame_id, sum(r.weight)
FROM releases AS r
JOIN causes AS k ON k.site_id = r.site_id
JOIN finding_causes AS c ON c.cause_id = k.id
JOIN findings AS f ON f.id = c.finding_id
JOIN owners AS o ON o.site_id = r.put_site_id
WHERE o.frame_id IS NOT NULL AND f.returned > 0
GROUP BY c.finding_id, o.frame_id;

-- The globals that still pointed to a finding's objects at exit.
CREATE VIEW IF NOT EXISTS finding_globals (
  finding_id, -- findings.id
  name,       -- of the variable, or module+0xoffset
  objects     -- how many it led to
) AS
SELECT x.finding_id, coalesce(g.name, printf('%s+0x%x', m.name, g.offset)) AS name,
  count(DISTINCT g.object_id)
FROM globals AS g
JOIN modules AS m ON m.id = g.module_id
JOIN finding_objects AS x ON x.object_id = g.object_id AND x.is_direct
GROUP BY 1, 2;

-- The processes in which each finding occurred.
CREATE VIEW IF NOT EXISTS finding_processes (
  finding_id, -- findings.id
  process_id, -- processes.id
  command,    -- quoted for a shell
  refs        -- its share of the references
) AS
SELECT c.finding_id, p.id, p.command, sum(k.refs)
FROM finding_causes AS c
JOIN causes AS k ON k.id = c.cause_id
JOIN processes AS p ON p.id = k.process_id
GROUP BY c.finding_id, p.id;

-- The leaks and cycles, worst first.
CREATE VIEW IF NOT EXISTS leaks (
  id,         -- findings.id
  kind,       -- leak or cycle
  type,       -- as users call it
  objects,    -- how many lost a reference
  refs,       -- references lost
  bytes,      -- the size of those objects, for types such as malloc
  kept_alive, -- other objects that leaked because of it
  function,   -- that owned the references
  file,       -- of the line that took them
  line,       -- from 1
  module,     -- its name
  offset,     -- an ELF virtual address
  source,     -- the text of the line
  callee,     -- the function called there
  taken,      -- references taken on that line
  returned,   -- those that came back
  confidence, -- high, medium or low
  runner_up,  -- the location of the next best line, if it is close
  is_open,    -- 1 if none of its processes reached its exit
  example,    -- the name of one object
  stack_id,   -- stacks.id of the get
  fingerprint -- names it across rebuilds and shifted lines
) AS
SELECT f.id, f.kind, f.type, f.objects, f.refs, f.bytes, f.kept_alive, l.function, l.file, l.line,
  l.module, l.offset, l.source, f.callee, f.taken, f.returned, f.confidence, r.location, f.is_open,
  n.name, c.stack_id, f.fingerprint
FROM findings AS f
JOIN causes AS c ON c.id = f.cause_id
JOIN object_names AS n ON n.object_id = c.example_id
LEFT JOIN locations AS l ON l.frame_id = f.frame_id
LEFT JOIN locations AS r ON r.frame_id = f.runner_up_frame_id
WHERE f.kind IN ('leak', 'cycle')
ORDER BY f.id;

-- The over-releases, uses after free and objects freed while held, worst first.
CREATE VIEW IF NOT EXISTS imbalance (
  id,             -- findings.id
  kind,           -- over-release, use-after-free or freed-while-held
  type,           -- as users call it
  objects,        -- how many it struck
  refs,           -- references released in excess, taken too late, or cut off
  function,       -- that made the call at fault
  file,           -- of that call
  line,           -- from 1
  module,         -- its name
  offset,         -- an ELF virtual address
  source,         -- the text of the line
  callee,         -- the function called there
  confidence,     -- high, medium or low
  runner_up,      -- the location of the next best line, if it is close
  example,        -- the name of one object
  stack_id,       -- stacks.id of the call at fault
  death_stack_id, -- stacks.id of where the example died
  fault_stack_id, -- stacks.id of where the imbalance showed
  fingerprint     -- names it across rebuilds and shifted lines
) AS
SELECT f.id, f.kind, f.type, f.objects, f.refs, l.function, l.file, l.line, l.module, l.offset,
  l.source, f.callee, f.confidence, r.location, n.name, c.stack_id, c.death_stack_id,
  c.fault_stack_id, f.fingerprint
FROM findings AS f
JOIN causes AS c ON c.id = f.cause_id
JOIN object_names AS n ON n.object_id = c.example_id
LEFT JOIN locations AS l ON l.frame_id = f.frame_id
LEFT JOIN locations AS r ON r.frame_id = f.runner_up_frame_id
WHERE f.kind NOT IN ('leak', 'cycle')
ORDER BY f.id;
