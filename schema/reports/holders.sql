-- Who holds whom, for each leak or cycle. Past 24 objects, a finding's objects are drawn as one
-- node per type for those that lost a reference, and one for those that are only kept alive.
--
-- Parameters:
--   :finding  only this one; NULL for all
--   :limit    only this many of the worst findings; NULL for all
-- Columns:
--   finding  its number
--   kind     of the holder: line for the one that lost the reference, global, or object
--   holder   its name
--   member   of the holder that leads to the object
--   object   its name, or a number of objects and their type
--   refs     how many references or, from a global, pointers
WITH
  chosen AS MATERIALIZED (
    SELECT f.id, f.objects + f.kept_alive > 24 AS is_large,
      coalesce(l.function || ' at ', '') || iif(f.frame_id IS NULL, '(unseen)', l.location) AS line
    FROM findings AS f
    LEFT JOIN locations AS l ON l.frame_id = f.frame_id
    WHERE f.kind IN ('leak', 'cycle') AND (:finding IS NULL OR f.id = :finding)
    ORDER BY f.id
    LIMIT coalesce(:limit, -1)),
  -- One row for each reference or pointer to an object of a finding.
  links (finding, kind, holder_id, name, member, object_id, is_direct, refs) AS (
    SELECT c.id, iif(x.holder_id IS NULL, 'line', 'object'), x.holder_id, c.line, x.member,
      m.object_id, m.is_direct, x.refs
    FROM chosen AS c
    JOIN finding_objects AS m ON m.finding_id = c.id
    JOIN outstanding AS x ON x.object_id = m.object_id
    WHERE x.holder_id IS NOT NULL
      OR c.id = (SELECT finding_id FROM finding_causes WHERE cause_id = x.cause_id)
    UNION ALL
    SELECT c.id, 'global', NULL, coalesce(g.name, printf('%s+0x%x', d.name, g.offset)), NULL,
      m.object_id, m.is_direct, 1
    FROM globals AS g
    JOIN modules AS d ON d.id = g.module_id
    JOIN chosen AS c
    JOIN finding_objects AS m
      ON m.finding_id = c.id AND m.is_direct IN (0, 1) AND m.object_id = g.object_id),
  -- The nodes of a large finding, such as "300 item kept alive".
  groups AS MATERIALIZED (
    SELECT c.id AS finding, m.is_direct, o.type,
      printf('%d %s%s', count(*), o.type, iif(m.is_direct, '', ' kept alive')) AS name
    FROM chosen AS c
    JOIN finding_objects AS m ON m.finding_id = c.id
    JOIN objects AS o ON o.id = m.object_id
    WHERE c.is_large
    GROUP BY c.id, m.is_direct, o.type),
  -- Links with the same ends become one edge. In a large finding, items[7] becomes items[].
  edges AS (
    SELECT k.finding, k.kind, min(k.holder_id) AS holder_id, h.type AS holder_type,
      d.is_direct AS holder_is_direct, min(k.object_id) AS object_id, o.type, k.is_direct,
      iif(c.is_large AND k.kind = 'global' AND instr(k.name, '['),
        substr(k.name, 1, instr(k.name, '[')) || ']', k.name) AS source,
      iif(c.is_large AND instr(k.member, '['),
        substr(k.member, 1, instr(k.member, '[')) || ']', k.member) AS path,
      c.is_large, sum(k.refs) AS refs
    FROM links AS k
    JOIN chosen AS c ON c.id = k.finding
    JOIN objects AS o ON o.id = k.object_id
    LEFT JOIN objects AS h ON h.id = k.holder_id
    LEFT JOIN finding_objects AS d
      ON d.finding_id = k.finding AND d.is_direct IN (0, 1) AND d.object_id = k.holder_id
    GROUP BY k.finding, k.kind, source, path, h.type, d.is_direct, o.type, k.is_direct,
      iif(c.is_large, 0, k.holder_id), iif(c.is_large, 0, k.object_id))
SELECT e.finding AS finding, e.kind AS kind,
  coalesce(a.name, iif(e.is_large, 'other ' || e.holder_type, h.name), e.source) AS holder,
  e.path AS member, coalesce(b.name, n.name) AS object, e.refs
FROM edges AS e
JOIN object_names AS n ON n.object_id = e.object_id
LEFT JOIN object_names AS h ON h.object_id = e.holder_id
LEFT JOIN groups AS a
  ON a.finding = e.finding AND a.is_direct = e.holder_is_direct AND a.type = e.holder_type
LEFT JOIN groups AS b ON b.finding = e.finding AND b.is_direct = e.is_direct AND b.type = e.type
ORDER BY e.finding, e.kind = 'object', e.kind DESC, e.holder_id, e.object_id, holder, member;
