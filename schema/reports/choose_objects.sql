-- Puts the objects that a name or an address means in the temporary table `chosen_objects`.
-- Those of shells, compilers and other tools count only if there is no other.
--
-- Parameters:
--   :type     the TYPE of TYPE#SERIAL@PROCESS; NULL for an address
--   :serial   its SERIAL
--   :process  its PROCESS; NULL for any
--   :address  or a handle; NULL for a name
CREATE TEMP TABLE chosen_objects AS
WITH named AS MATERIALIZED (
  SELECT o.id, p.is_bystander
  FROM objects AS o
  CROSS JOIN processes AS p ON p.id = o.process_id
  WHERE ((o.serial = :serial AND o.type = :type) OR o.address = :address)
    AND (:process IS NULL OR o.process_id = :process))
SELECT id FROM named WHERE is_bystander = (SELECT min(is_bystander) FROM named) ORDER BY id;
