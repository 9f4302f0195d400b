-- What was not seen or not judged, losses first.
--
-- Parameters:
--   :open        1 if processes that did not exit are judged
--   :bystanders  1 if shells, compilers and other tools are
-- Columns:
--   is_loss  1 if events are missing, so that there can be no clean verdict
--   text     for people
--   gap      what kind of thing it says was not checked, as in the notes table, or events; or NULL
WITH
  recorded AS (
    SELECT n.is_loss, min(n.id) AS rank, coalesce(n.gap, iif(n.is_loss, 'events', NULL)) AS gap,
      iif((SELECT count(*) FROM traces) > 1 AND count(DISTINCT n.trace_id) = 1, t.path || ': ', '')
      || coalesce(replace(n.text, c.command, c.shown), n.text) || CASE
        WHEN count(p.id) > 1 THEN printf(' (in %d processes)', count(p.id))
        WHEN count(p.id) AND (SELECT count(*) FROM processes) > 1
          THEN printf(' (process %d)', max(p.id))
        ELSE ''
      END AS text
    FROM notes AS n
    JOIN traces AS t ON t.id = n.trace_id
    LEFT JOIN processes AS p ON p.id = n.process_id
    LEFT JOIN shown_commands AS c ON c.command = p.command
    WHERE n.subject IS NULL AND (n.is_loss OR :bystanders OR p.is_bystander IS NOT 1)
    GROUP BY n.is_loss, n.text),
  shown AS (
    SELECT process_id, type, unseen FROM type_totals JOIN shown_types USING (process_id, type)),
  unfinished AS (
    SELECT p.id, c.shown AS command,
      CASE
        WHEN p.ending = 'running' THEN 'was still running'
        WHEN p.ending = 'crash' AND p.status < 0 THEN printf('died of signal %d', -p.status)
        WHEN p.ending = 'crash' THEN 'ended abruptly'
        ELSE 'lost events'
      END AS how
    FROM processes AS p
    LEFT JOIN shown_commands AS c USING (command)
    WHERE (p.ending IN ('crash', 'running') OR NOT p.is_whole) AND p.events > 0
      AND p.id IN (SELECT process_id FROM shown_types)),
  derived (rank, text) AS (
    SELECT 1,
      iif(count(*) = 1, printf('process %d (%.60s) %s', id, command, how),
        printf('%d processes did not reach their exit', count(*)))
      || iif(:open, '; what was alive there may yet have been released',
        '; what was alive there is open, not leaked: --open blames it')
    FROM unfinished
    HAVING count(*)
    UNION ALL
    SELECT 2, printf('%d change%s of a count of %s escaped the probes; no caller is blamed for %s',
      sum(unseen), iif(sum(unseen) = 1, '', 's'), type, iif(sum(unseen) = 1, 'it', 'them'))
    FROM shown
    GROUP BY type
    HAVING sum(unseen)
    UNION ALL
    SELECT 3, printf('%d process%s with none of your code had findings; --bystanders shows them',
      count(*), iif(count(*) = 1, '', 'es'))
    FROM processes
    WHERE is_bystander AND :bystanders IS NOT 1
      AND id IN (SELECT process_id FROM causes WHERE state = 'final')
    HAVING count(*)
    UNION ALL
    SELECT 4, printf('%d of the traces had no event, such as %s', count(*), min(path))
    FROM traces
    WHERE events = 0 AND (SELECT max(events) FROM traces) > 0
    HAVING count(*)
    UNION ALL
    SELECT DISTINCT 5, m.name || iif(m.symbols = 'missing',
      ' was not found with the build-id that was traced; give --debug-dir',
      ' has no line numbers for a finding; build it with -g, or give --debug-dir')
    FROM findings AS x
    JOIN frames AS f ON f.id = x.frame_id AND f.line IS NULL
    JOIN modules AS m ON m.id = f.module_id)
SELECT is_loss, text, gap
FROM (SELECT is_loss, 0 AS part, rank, text, gap FROM recorded
      UNION ALL
      SELECT 0, 1, rank, text, iif(rank = 1, 'process', NULL) FROM derived)
ORDER BY is_loss DESC, part DESC, rank, text;
