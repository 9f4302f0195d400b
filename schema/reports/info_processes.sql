-- The process images; an exec ends one and begins another.
--
-- Columns:
--   process          its number, as in TYPE#SERIAL@PROCESS
--   pid              the kernel's id
--   parent           the number of the image it was forked from or replaced
--   ending           exit, exec, crash or running
--   status           the exit status or, negated, the signal
--   events           how many were recorded
--   lost             how many are known to be missing
--   role             own, or bystander for a shell or tool that ran beside the user's programs
--   command          quoted for a shell
--   _crash_stack_id  stacks.id of where it crashed
--   _crash_address   the address that faulted
SELECT id AS process, pid, parent_id AS parent, ending, status, events, lost_events AS lost,
  iif(is_bystander, 'bystander', 'own') AS role, command, crash_stack_id AS _crash_stack_id,
  crash_address AS _crash_address
FROM processes
ORDER BY id;
