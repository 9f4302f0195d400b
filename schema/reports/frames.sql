-- Every frame, for printing stacks and matching suppressions.
--
-- Columns:
--   id           frames.id
--   function     demangled
--   file         the source file, as the compiler was given it
--   path         the same file, absolute
--   line         from 1
--   source       the text of the line
--   module       its name
--   module_path  where it was when traced
--   build_id     of the module, in hexadecimal
--   offset       an ELF virtual address
--   is_inlined   1 if the function was inlined into its caller
--   is_own       1 for the user's code
SELECT f.id AS id, f.function, f.file, f.path, f.line, f.source, m.name AS module,
  m.path AS module_path, m.build_id, f.offset, f.is_inlined, m.is_own
FROM frames AS f
LEFT JOIN modules AS m ON m.id = f.module_id
ORDER BY f.id;
