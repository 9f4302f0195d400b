-- Once several databases are appended to each other: gives the frames of one line one place again,
-- so that a bug seen in several of them is one finding.
-- The replace() and rtrim() cut a file's name down to its last part.
UPDATE frames
SET place = same.place
FROM (
  SELECT f.id, min(f.id) OVER (
    PARTITION BY f.function, f.line, iif(f.line IS NULL, m.name || '+' || f.offset,
      replace(f.file, rtrim(f.file, replace(f.file, '/', '')), ''))) AS place
  FROM frames AS f
  LEFT JOIN modules AS m ON m.id = f.module_id) AS same
WHERE same.id = frames.id;
