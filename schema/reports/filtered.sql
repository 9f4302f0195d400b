-- The causes that the filters leave out. One that keeps an object of a wanted type alive stays.
--
-- Parameters:
--   :types       as in filter.sql
--   :bystanders  as in filter.sql
-- Columns:
--   id  causes.id
SELECT c.id AS id
FROM causes AS c
JOIN processes AS p ON p.id = c.process_id
WHERE (:bystanders OR NOT p.is_bystander)
  AND (coalesce(c.stack_id, 0) IN hidden_stacks
    OR (NOT EXISTS (
        SELECT 1 FROM shown_types AS t WHERE t.process_id = c.process_id AND t.type = c.type)
      AND c.id NOT IN (
        SELECT o.cause_id
        FROM objects AS o
        JOIN shown_types AS t ON t.process_id = o.process_id AND t.type = o.type
        WHERE :types IS NOT NULL AND o.cause_id IS NOT NULL)))
ORDER BY c.id;
