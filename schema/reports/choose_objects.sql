-- Puts the objects that a name or an address means in the temporary table `chosen_objects`.
-- Those of shells, compilers and other tools count only if there is no other. With neither a name
-- nor an address, it takes the example of each finding.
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
  WHERE ((o.serial = :serial AND o.type = :type) OR o.address = :address
      OR (:type IS NULL AND :address IS NULL AND o.id IN (
        SELECT example_id FROM causes WHERE id IN (SELECT cause_id FROM findings))))
    AND (:process IS NULL OR o.process_id = :process))
SELECT id FROM named WHERE is_bystander = (SELECT min(is_bystander) FROM named) ORDER BY id;
