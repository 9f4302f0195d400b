-- Live objects over time: at most 400 samples of the 8 largest types of the 12 busiest processes.
--
-- Columns:
--   process  its number and command
--   type     as users call it
--   stamp    how many events the process had made by then, roughly
--   alive    objects
WITH
  busiest AS MATERIALIZED (
    SELECT p.id, p.events, printf('%d: %.80s', p.id, c.shown) AS name
    FROM processes AS p
    LEFT JOIN shown_commands AS c USING (command)
    WHERE p.id IN (SELECT process_id FROM shown_types)
    ORDER BY p.id IN (SELECT process_id FROM finding_processes) DESC, p.events DESC, p.id
    LIMIT 12),
  ranked AS MATERIALIZED (
    SELECT t.process_id, t.type,
      row_number() OVER (PARTITION BY t.process_id ORDER BY t.peak DESC, t.type) AS rank
    FROM type_totals AS t
    JOIN shown_types USING (process_id, type)
    WHERE t.process_id IN (SELECT id FROM busiest)),
  spans AS MATERIALIZED (
    SELECT process_id, max(stamp) + 1 AS stamps FROM timeline GROUP BY process_id)
-- With one max(), SQLite takes t.alive from the row that has it: the last sample of its bucket.
SELECT b.name AS process, t.type AS type, max(t.stamp) AS stamp, t.alive AS alive
FROM timeline AS t
JOIN ranked AS r ON r.process_id = t.process_id AND r.type = t.type AND r.rank <= 8
JOIN busiest AS b ON b.id = t.process_id
JOIN spans AS s ON s.process_id = t.process_id
GROUP BY t.process_id, t.type, t.stamp * 400 / s.stamps
ORDER BY b.events DESC, b.id, r.rank, 3;
