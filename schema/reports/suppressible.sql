-- The causes that suppressions are matched against.
--
-- Parameters:
--   :open        1 to include processes that did not exit
--   :bystanders  1 to include shells, compilers and other tools
-- Columns:
--   id              causes.id
--   process_id      processes.id
--   kind            leak, cycle, over-release, use-after-free or freed-while-held
--   type            as users call it
--   objects         how many it touched directly
--   refs            references lost, released in excess, or cut off
--   stack_id        stacks.id of the get, or of the call at fault
--   owner_stack_id  the part of that stack that is left without wrappers
--   callee          the function that the owner called
--   place           frames.place of the owner's line
--   taker           as in cause_facts
--   maker           likewise
--   is_reached      likewise
SELECT c.id AS id, c.process_id, c.kind, c.type, c.objects, c.refs, c.stack_id,
  s.owner_stack_id, s.callee, f.place, x.taker, x.maker, x.is_reached
FROM causes AS c
JOIN processes AS p ON p.id = c.process_id
LEFT JOIN cause_facts AS x ON x.cause_id = c.id
LEFT JOIN sites AS s ON s.id = c.site_id
LEFT JOIN stacks AS k ON k.id = s.owner_stack_id
LEFT JOIN frames AS f ON f.id = k.frame_id
WHERE (c.state = 'final' OR (c.state = 'open' AND :open)) AND (:bystanders OR NOT p.is_bystander)
ORDER BY c.process_id, c.id;
