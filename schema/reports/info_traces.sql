-- The traces.
--
-- Columns:
--   trace      its path, as given
--   command    what refcnt-collect ran, quoted for a shell
--   directory  where it ran
--   options    that chose what to track
--   started    when, in UTC
--   seconds    how long it ran; NULL if the trace has no end
--   result     how the command ended
--   events     how many the trace holds
--   bytes      its size
--   records    complete, or incomplete if some were lost
--   version    of refcnt-collect
SELECT path AS trace, shown AS command, directory, nullif(options, '') AS options,
  strftime('%Y-%m-%dT%H:%M:%SZ', start_unix_ns / 1000000000, 'unixepoch') AS started,
  round(duration_ns / 1e9, 3) AS seconds,
  CASE
    WHEN is_live THEN 'still being recorded'
    WHEN wait_status IS NULL THEN 'unknown'
    WHEN wait_status & 127 THEN 'signal ' || (wait_status & 127)
    ELSE 'exit ' || (wait_status >> 8)
  END AS result,
  events, size AS bytes, iif(is_complete, 'complete', 'incomplete') AS records,
  collector_version AS version
FROM traces
LEFT JOIN shown_commands USING (command)
ORDER BY id;
