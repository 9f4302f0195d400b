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
    WHEN NOT EXISTS (SELECT 1 FROM shown) THEN 'no event was recorded'
    WHEN NOT EXISTS (SELECT 1 FROM shown WHERE ending = 'exit')
      THEN 'no tracked process reached its exit'
  END AS obstacle
FROM totals, run;
