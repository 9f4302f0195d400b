-- Where the objects of each cause were born, which is what LeakSanitizer's rules name.
--
-- Columns:
--   id        causes.id
--   stack_id  stacks.id; NULL if a birth was not seen
SELECT DISTINCT x.cause_id AS id, o.birth_stack_id AS stack_id
FROM outstanding AS x
JOIN objects AS o ON o.id = x.object_id
WHERE x.cause_id IS NOT NULL
ORDER BY 1, 2;
