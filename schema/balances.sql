-- Leaks and imbalances, worked out from the events in plain SQL. Copy a view and change it to ask
-- your own question. None of them reads a verdict of the analyzer's, such as objects.fate or
-- events.fault, and no suppression or filter applies to them.
--
-- An object's balance is the sum of its deltas. For example:
--
--   object 1   new +1, get +1, put -1               ends at 1: leaked, if its process exited
--   object 2   new +1, put -1, free, put -1         falls to -1: an over-release
--   object 3   new +1, get +1, free                 is freed at 2: freed while held

-- What is known about an object that its events do not show. The facts are:
--   kept           REFCNT_KEEP or a spec marks it as alive on purpose
--   static         it lies in a module's data
--   on-stack       it lies in a stack frame
--   inherited      it is a forked child's copy of its parent's
--   final-put      it is inherited, and last had the put that killed another process's copy
--   left-to-child  its process left it to a child that it did not wait for, as daemon(3) does
--   gone           its memory was given up or reused, though no free was recorded
--   pooled         the function that was taken for its destructor only returns it to a pool
--   count-unsure   its count had been wiped when it was freed, or goes in steps greater than 1
CREATE TABLE IF NOT EXISTS object_facts (
  object_id INTEGER NOT NULL, -- objects.id
  fact TEXT NOT NULL,         -- one of the above
  seq INTEGER,                -- for gone: events.seq of the last change before that
  PRIMARY KEY (object_id, fact)
) WITHOUT ROWID;

-- The references that each object gained and lost.
CREATE VIEW IF NOT EXISTS balances (
  object_id, -- objects.id
  taken,     -- references, by its birth and its gets
  released,  -- references, by its puts
  unseen,    -- what it had when first seen, and the sum of the changes that no probe saw
  balance,   -- references left: taken, less released, plus unseen
  frees      -- how often it was freed
) AS
SELECT object_id, taken, released, unseen, taken - released + unseen, frees
FROM (
  SELECT e.object_id, sum(max(e.delta, 0)) AS taken, sum(max(-e.delta, 0)) AS released,
    (SELECT coalesce(sum(delta), 0) FROM unseen_changes WHERE object_id = e.object_id) AS unseen,
    sum(e.op = 'free') AS frees
  FROM events AS e
  GROUP BY e.object_id);

-- Each event with the balance that it left.
CREATE VIEW IF NOT EXISTS running_balances (
  object_id, -- objects.id
  seq,       -- events.seq
  op,        -- new, get, put or free
  delta,     -- references taken or, if negative, released
  balance,   -- the sum of the deltas so far, unseen ones included
  is_freed   -- 1 if this event or an earlier one freed the object
) AS
SELECT object_id, seq, op, delta, balance, is_freed
FROM (
  SELECT object_id, seq, op, delta, sum(delta) OVER so_far AS balance,
    sum(op = 'free') OVER so_far > 0 AS is_freed
  FROM (SELECT object_id, seq, op, delta FROM events
        UNION ALL
        SELECT object_id, seq, op, delta FROM unseen_changes)
  WINDOW so_far AS (PARTITION BY object_id ORDER BY seq ROWS UNBOUNDED PRECEDING))
WHERE op NOT IN ('found', 'unseen');

-- The first event at which each object's count went wrong. Later ones only follow from it.
CREATE VIEW IF NOT EXISTS imbalanced_objects (
  object_id, -- objects.id
  seq,       -- events.seq of where it showed, which need not be the line to blame
  kind,      -- over-release, use-after-free or freed-while-held
  balance    -- after that event
) AS
-- With one min(), SQLite takes the other columns from the row that has the minimum.
SELECT object_id, min(seq),
  CASE op WHEN 'put' THEN 'over-release' WHEN 'get' THEN 'use-after-free'
    ELSE 'freed-while-held' END,
  balance
FROM running_balances AS r
WHERE CASE op
  WHEN 'new' THEN 0
  -- A sole owner may destroy an object without releasing it first.
  WHEN 'free' THEN balance > 1 AND object_id NOT IN (
    SELECT object_id FROM object_facts WHERE fact IN ('pooled', 'count-unsure'))
  ELSE balance < 0
    OR is_freed AND object_id NOT IN (SELECT object_id FROM object_facts WHERE fact = 'pooled')
    OR seq > (SELECT seq FROM object_facts WHERE object_id = r.object_id AND fact = 'gone')
  END
GROUP BY object_id;

-- The objects that were still alive when their process exited, and were not meant to be.
CREATE VIEW IF NOT EXISTS leaked_objects (
  object_id,  -- objects.id
  process_id, -- processes.id
  type,       -- as users call it
  balance     -- references left
) AS
SELECT b.object_id, o.process_id, o.type, b.balance
FROM balances AS b
CROSS JOIN objects AS o ON o.id = b.object_id
CROSS JOIN processes AS p ON p.id = o.process_id
-- An object that is born with a count of 0 is alive too, until something changes that count.
WHERE (b.balance > 0 OR b.taken = 0 AND b.released = 0)
  AND (b.frees = 0 OR b.object_id IN (SELECT object_id FROM object_facts WHERE fact = 'pooled'))
  AND p.ending = 'exit' AND p.is_whole
  AND NOT EXISTS (
    SELECT 1 FROM object_facts
    WHERE object_id = b.object_id AND (fact IN ('kept', 'on-stack', 'left-to-child', 'gone')
      -- The references that these were first seen with need not be released by this process.
      OR fact IN ('static', 'inherited') AND b.balance <= (
          SELECT delta FROM unseen_changes WHERE object_id = b.object_id AND op = 'found')
        AND (fact = 'static' OR object_id NOT IN (
          SELECT object_id FROM object_facts WHERE fact = 'final-put'))))
  -- One that was ever below 0 is an imbalance. This reads far fewer events than that view would.
  AND NOT EXISTS (
    SELECT 1
    FROM (SELECT sum(delta) OVER (ORDER BY seq) AS so_far
          FROM (SELECT seq, delta FROM events WHERE object_id = b.object_id
                UNION ALL
                SELECT seq, delta FROM unseen_changes WHERE object_id = b.object_id))
    WHERE so_far < 0);
