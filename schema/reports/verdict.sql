-- One row: how much was checked, and whether the absence of findings would mean anything.
--
-- Columns:
--   leaks        findings that are leaks or cycles
--   imbalances   the other findings
--   created      objects
--   events       recorded in the processes that are shown
--   unseen       changes of a count that no probe saw
--   processes    those shown that had objects
--   commands     how many different ones they ran
--   is_complete  0 if records were lost
--   obstacle     why there can be no clean verdict; NULL if there can
WITH
  shown AS (
    SELECT command, events, ending
    FROM processes
    WHERE events > 0 AND id IN (SELECT process_id FROM shown_types)),
  totals AS (
    SELECT coalesce(sum(created), 0) AS created, coalesce(sum(unseen), 0) AS unseen
    FROM type_totals
    JOIN shown_types USING (process_id, type)),
  -- The gaps that rule out a clean verdict.
  barring AS (
    SELECT n.gap, n.subject, m.name AS module
    FROM notes AS n
    LEFT JOIN modules AS m ON m.id = n.module_id
    WHERE n.id IN barring_notes),
  -- Without events, the user's code must have been searched for counts and have run to its end.
  examined AS (
    SELECT p.ending, t.wait_status
    FROM processes AS p
    JOIN traces AS t ON t.id = p.trace_id
    WHERE p.id IN chosen_processes AND p.id IN (
      SELECT process_id FROM process_modules WHERE module_id IN examined_modules)),
  run AS (SELECT coalesce(min(is_complete), 0) AS is_complete, max(is_live) AS is_live FROM traces)
SELECT
  (SELECT count(*) FROM findings WHERE kind IN ('leak', 'cycle')) AS leaks,
  (SELECT count(*) FROM findings WHERE kind NOT IN ('leak', 'cycle')) AS imbalances,
  created,
  (SELECT coalesce(sum(events), 0) FROM shown) AS events,
  unseen,
  (SELECT count(*) FROM shown) AS processes,
  (SELECT count(DISTINCT command) FROM shown) AS commands,
  is_complete,
  CASE
    WHEN is_live THEN 'the recording has not ended'
    WHEN NOT is_complete THEN 'records were lost'
    WHEN EXISTS (SELECT 1 FROM barring WHERE gap = 'debug-info')
      THEN (SELECT min(module) || iif(count(DISTINCT module) > 1, ' and others have', ' has')
              || ' no usable debug info'
            FROM barring WHERE gap = 'debug-info')
    WHEN EXISTS (SELECT 1 FROM barring WHERE gap = 'functions')
      THEN (SELECT printf('%s caused no event, and nothing tracks its use of %s', module,
              min(subject))
            FROM barring WHERE gap = 'functions')
    WHEN EXISTS (SELECT 1 FROM barring WHERE module IS NOT NULL)
      THEN (SELECT min(module) || ' caused no event, and changes counts that nothing tracks'
            FROM barring)
    WHEN EXISTS (SELECT 1 FROM shown WHERE ending = 'exit') THEN NULL
    WHEN EXISTS (SELECT 1 FROM shown) THEN 'no tracked process reached its exit'
    WHEN EXISTS (SELECT 1 FROM barring) OR NOT EXISTS (SELECT 1 FROM examined)
      OR EXISTS (SELECT 1 FROM examined WHERE ending = 'running' OR wait_status & 127)
      THEN 'no event was recorded'
  END AS obstacle
FROM totals, run;
