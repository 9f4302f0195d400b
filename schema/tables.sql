-- The tables of a loaded trace. refcnt-schema(5) is made from the comments in this folder.
-- Stored databases outlive releases: add tables and columns, and never change what one means.

-- A trace file that was loaded.
CREATE TABLE IF NOT EXISTS traces (
  id INTEGER PRIMARY KEY,       -- from 1, in the order given
  path TEXT NOT NULL,           -- as given
  size INTEGER NOT NULL,        -- of the file, in bytes
  command TEXT,                 -- what refcnt-collect ran, quoted for a shell
  directory TEXT,               -- where it ran
  options TEXT,                 -- the options that chose what to track, quoted for a shell
  collector_version TEXT,       -- of refcnt-collect
  start_unix_ns INTEGER,        -- when the run began
  duration_ns INTEGER,          -- NULL if the trace has no end
  wait_status INTEGER,          -- of the command, as wait(2) gives it; NULL if the trace has no end
  is_live INTEGER NOT NULL,     -- 1 if it was still being written
  is_complete INTEGER NOT NULL, -- 0 if records were lost
  events INTEGER NOT NULL       -- how many it holds
);

-- A process image: an exec ends one and begins another.
CREATE TABLE IF NOT EXISTS processes (
  id INTEGER PRIMARY KEY,        -- from 1, across all traces
  trace_id INTEGER NOT NULL,     -- traces.id
  pid INTEGER NOT NULL,          -- the kernel's id
  parent_id INTEGER,             -- processes.id of the image it was forked from or replaced
  command TEXT,                  -- quoted for a shell
  is_forked INTEGER NOT NULL,    -- 1 if it began with its parent's memory
  ending TEXT NOT NULL,          -- exit, exec, crash or running
  status INTEGER NOT NULL,       -- the exit status or, negated, the signal; 0 if unknown
  start_ns INTEGER NOT NULL,     -- since the run began
  events INTEGER NOT NULL,       -- how many were recorded
  lost_events INTEGER NOT NULL,  -- how many are known to be missing
  is_whole INTEGER NOT NULL,     -- 1 if its end is recorded and no event is missing
  is_bystander INTEGER NOT NULL, -- 1 for a shell or tool that ran beside the user's own programs
  crash_stack_id INTEGER,        -- stacks.id of where it crashed
  crash_address INTEGER          -- the address that faulted
);

-- A program or shared library.
CREATE TABLE IF NOT EXISTS modules (
  id INTEGER PRIMARY KEY,      -- from 1, across all traces
  name TEXT NOT NULL,          -- the last part of the path
  path TEXT NOT NULL,          -- where it was when traced
  build_id TEXT,               -- in hexadecimal
  is_own INTEGER NOT NULL,     -- 1 for the user's code, 0 for the system's or a tool's
  is_program INTEGER NOT NULL, -- 0 for a library
  symbols TEXT                 -- dwarf, names or missing; NULL if no stored frame lies in it
);

-- The modules of the user's that were searched for counts. What could not be checked has a note.
CREATE TABLE IF NOT EXISTS examined_modules (
  module_id INTEGER PRIMARY KEY -- modules.id
);

-- The modules that each process had.
CREATE TABLE IF NOT EXISTS process_modules (
  process_id INTEGER NOT NULL, -- processes.id
  module_id INTEGER NOT NULL,  -- modules.id
  PRIMARY KEY (process_id, module_id)
) WITHOUT ROWID;

-- What the collector tracked: a section of a spec or preset, or a struct that it discovered.
CREATE TABLE IF NOT EXISTS tracked (
  id INTEGER PRIMARY KEY,    -- from 1, across all traces
  trace_id INTEGER NOT NULL, -- traces.id
  name TEXT NOT NULL,        -- objects may have a more exact type, such as a GType name
  origin TEXT,               -- the spec, the preset, or why discovery chose it
  source TEXT NOT NULL,      -- spec, preset, discovered or annotated
  is_pair INTEGER NOT NULL,  -- 1 if acquired once and released once, as memory is
  count_offset INTEGER,      -- of the count in an object, in bytes; NULL without a count
  count_width INTEGER,       -- of the count, in bytes; NULL without a count
  refuted TEXT               -- why this guess turned out to be no reference count, or NULL
);

-- A function that a spec names or that discovery picked.
CREATE TABLE IF NOT EXISTS tracked_functions (
  tracked_id INTEGER NOT NULL, -- tracked.id
  role TEXT NOT NULL,          -- new, init, get, put, free or count
  name TEXT NOT NULL           -- may be a glob
);

-- An instruction that was patched.
CREATE TABLE IF NOT EXISTS probes (
  trace_id INTEGER NOT NULL, -- traces.id
  module_id INTEGER,         -- modules.id
  offset INTEGER NOT NULL,   -- the ELF virtual address
  function TEXT,             -- the symbol that it lies in
  tracked_id INTEGER,        -- tracked.id; NULL for whichever type has its count at the address
  action TEXT NOT NULL       -- change, set, new, get, put, free, keep, checkpoint or crash
);

-- Something to know about what was and was not recorded.
CREATE TABLE IF NOT EXISTS notes (
  id INTEGER PRIMARY KEY,    -- in the order of writing
  trace_id INTEGER NOT NULL, -- traces.id
  process_id INTEGER,        -- processes.id; NULL for the whole run
  is_loss INTEGER NOT NULL,  -- 1 if events are missing, so that there can be no clean verdict
  text TEXT NOT NULL,        -- for people
  gap TEXT,                  -- unchecked: debug-info, functions, count, type, code or process
  bars TEXT,                 -- a clean verdict: always, if-idle (see active_processes) or NULL
  module_id INTEGER,         -- modules.id of the module that it is about
  subject TEXT               -- the path or function by which an `unchecked:` rule accepts it
);

-- The processes in which the user's code caused an event itself. The others are idle.
CREATE TABLE IF NOT EXISTS active_processes (
  process_id INTEGER PRIMARY KEY -- processes.id
);

-- The suppressions that came with the presets in use.
CREATE TABLE IF NOT EXISTS preset_suppressions (
  preset TEXT NOT NULL, -- its name
  text TEXT NOT NULL,   -- as in a suppression file
  UNIQUE (preset, text)
);

-- A place in the code: a source line in a function or, without line numbers, an address.
CREATE TABLE IF NOT EXISTS frames (
  id INTEGER PRIMARY KEY,      -- from 1
  place INTEGER NOT NULL,      -- equal for the frames of one function and line, in any module
  module_id INTEGER,           -- modules.id; NULL for generated code
  offset INTEGER NOT NULL,     -- an ELF virtual address on that line, as addr2line takes it
  function TEXT,               -- demangled
  file TEXT,                   -- the source file, relative to where it was compiled if inside that
  path TEXT,                   -- the same file, absolute as far as the debug info tells
  line INTEGER,                -- from 1
  is_inlined INTEGER NOT NULL, -- 1 if the function was inlined into its caller
  source TEXT                  -- the text of the line, if the file was at hand
);

-- A frame and, through its parent, its callers. Inlined functions and tail calls have frames too.
CREATE TABLE IF NOT EXISTS stacks (
  id INTEGER PRIMARY KEY,    -- greater than its parent's
  parent_id INTEGER,         -- stacks.id of the caller; NULL for the outermost frame
  frame_id INTEGER NOT NULL, -- frames.id
  depth INTEGER NOT NULL     -- 1 for the outermost frame
);

-- What became of the objects of one type in one process.
CREATE TABLE IF NOT EXISTS type_totals (
  process_id INTEGER NOT NULL, -- processes.id
  type TEXT NOT NULL,          -- as users call it
  tracked_id INTEGER NOT NULL, -- tracked.id
  created INTEGER NOT NULL,    -- objects
  freed INTEGER NOT NULL,      -- objects
  alive INTEGER NOT NULL,      -- objects at the end, whether leaked or not
  peak INTEGER NOT NULL,       -- most objects alive at once
  gets INTEGER NOT NULL,       -- references taken, births aside
  puts INTEGER NOT NULL,       -- references released
  unseen INTEGER NOT NULL,     -- changes of a count that no probe saw
  PRIMARY KEY (process_id, type)
) WITHOUT ROWID;

-- Samples of how many objects were alive. A row holds until the next one of its process and type.
CREATE TABLE IF NOT EXISTS timeline (
  process_id INTEGER NOT NULL, -- processes.id
  type TEXT NOT NULL,          -- as users call it
  stamp INTEGER NOT NULL,      -- as in events
  alive INTEGER NOT NULL       -- objects
);

-- All that one stack did to objects of one type in one process.
CREATE TABLE IF NOT EXISTS sites (
  id INTEGER PRIMARY KEY,       -- from 1
  process_id INTEGER NOT NULL,  -- processes.id
  type TEXT NOT NULL,           -- as users call it
  op TEXT NOT NULL,             -- new, get, put or free; found or unseen for what no probe saw
  stack_id INTEGER,             -- stacks.id; NULL for what was learnt at exit
  owner_stack_id INTEGER,       -- the part of that stack that is left without wrappers
  callee TEXT,                  -- the wrapper that the owner called
  events INTEGER NOT NULL,      -- how often it happened
  delta INTEGER NOT NULL,       -- references taken or, if negative, released
  outstanding INTEGER NOT NULL, -- references taken here that live objects still had at the end
  bytes INTEGER NOT NULL        -- the size of those objects, for types such as malloc
);

-- Where the references taken at a site are normally released.
CREATE TABLE IF NOT EXISTS releases (
  site_id INTEGER NOT NULL,     -- sites.id of a birth or get on a line that lost references
  put_site_id INTEGER NOT NULL, -- sites.id of a put or free
  weight INTEGER NOT NULL       -- pairs seen in a sample of objects
);

-- A lifecycle: one object from birth to death in one process image.
CREATE TABLE IF NOT EXISTS objects (
  id INTEGER PRIMARY KEY,      -- an address can be reused, an id cannot
  process_id INTEGER NOT NULL, -- processes.id
  type TEXT NOT NULL,          -- as users call it
  serial INTEGER NOT NULL,     -- among its type in its process: the 2 of thread#2
  address INTEGER NOT NULL,    -- or the handle
  size INTEGER,                -- in bytes, for types such as malloc
  fate TEXT NOT NULL,          -- freed, leaked, open, kept, inherited or execed
  count INTEGER NOT NULL,      -- at the end
  birth_stack_id INTEGER,      -- stacks.id; NULL if its birth was not seen
  cause_id INTEGER             -- causes.id of its fault, or of a reason why it is still alive
);

-- A birth, get, put or free.
CREATE TABLE IF NOT EXISTS events (
  object_id INTEGER NOT NULL, -- objects.id
  seq INTEGER NOT NULL,       -- from 1 in each object; shared with unseen_changes
  stamp INTEGER NOT NULL,     -- orders the events of a process
  thread INTEGER NOT NULL,    -- the kernel's id
  op TEXT NOT NULL,           -- new, get, put or free
  delta INTEGER NOT NULL,     -- references taken or, if negative, released
  count INTEGER NOT NULL,     -- after the event
  site_id INTEGER NOT NULL,   -- sites.id
  stack_id INTEGER,           -- stacks.id
  pair_seq INTEGER,           -- seq of the put that released this get, or the reverse; else NULL
  fault TEXT,                 -- the imbalance that showed here, whoever is to blame
  PRIMARY KEY (object_id, seq)
) WITHOUT ROWID;

-- References that no probe saw being taken or released.
CREATE TABLE IF NOT EXISTS unseen_changes (
  object_id INTEGER NOT NULL, -- objects.id
  seq INTEGER NOT NULL,       -- its place among the object's events
  stamp INTEGER NOT NULL,     -- as in events
  thread INTEGER NOT NULL,    -- the thread that noticed
  op TEXT NOT NULL,           -- found if the object was first seen in mid-life, else unseen
  delta INTEGER NOT NULL,     -- by how much the count had moved
  count INTEGER NOT NULL,     -- after the change
  site_id INTEGER NOT NULL,   -- sites.id
  stack_id INTEGER,           -- stacks.id of where it was noticed, which is not to blame
  pair_seq INTEGER,           -- as in events
  fault TEXT,                 -- as in events
  PRIMARY KEY (object_id, seq)
) WITHOUT ROWID;

-- The references that live objects still had at the end.
CREATE TABLE IF NOT EXISTS outstanding (
  object_id INTEGER NOT NULL, -- objects.id
  site_id INTEGER NOT NULL,   -- sites.id of where they were taken
  refs INTEGER NOT NULL,      -- how many
  seq INTEGER,                -- events.seq of the first; NULL if the history was too long to tell
  holder_id INTEGER,          -- objects.id of the live object that has them; NULL if they were lost
  member TEXT,                -- the member of the holder that leads to the object
  evidence TEXT,              -- for the holder: pointer, habit or annotation
  cause_id INTEGER            -- causes.id if they were lost, or close a ring
);

-- A global variable that pointed to a live object at exit. It excuses nothing.
CREATE TABLE IF NOT EXISTS globals (
  object_id INTEGER NOT NULL, -- objects.id
  module_id INTEGER NOT NULL, -- modules.id
  offset INTEGER NOT NULL,    -- the ELF virtual address of the pointer
  name TEXT,                  -- of the variable
  hops INTEGER NOT NULL       -- untracked heap blocks in between
);

-- What went wrong at one site. Suppressions act on causes, and findings group them by line.
CREATE TABLE IF NOT EXISTS causes (
  id INTEGER PRIMARY KEY,      -- from 1
  kind TEXT NOT NULL,          -- leak, cycle, over-release, use-after-free or freed-while-held
  process_id INTEGER NOT NULL, -- processes.id
  type TEXT NOT NULL,          -- as users call it
  site_id INTEGER NOT NULL,    -- sites.id of the get, put or free at fault
  stack_id INTEGER,            -- stacks.id of that site or, if it is unseen, of the object's birth
  state TEXT NOT NULL,         -- final; open if the process did not exit; kept if on purpose
  objects INTEGER NOT NULL,    -- how many it touched directly
  refs INTEGER NOT NULL,       -- references lost, released in excess, or cut off
  bytes INTEGER NOT NULL,      -- the size of those objects, for types such as malloc
  certainty REAL NOT NULL,     -- from 0 to 1: how likely it is to have the right line
  runner_up_site_id INTEGER,   -- sites.id of the next best explanation
  example_id INTEGER NOT NULL, -- objects.id of the first object
  example_seq INTEGER,         -- events.seq of its event at fault, if known
  death_stack_id INTEGER,      -- stacks.id of where that object died, for an imbalance
  fault_stack_id INTEGER,      -- stacks.id of where the imbalance showed
  parent_id INTEGER,           -- causes.id of another cause of the same bug, which leads its finding
  is_consequence INTEGER,      -- 1 if its objects count as kept alive by that one
  lost_stack_id INTEGER,       -- stacks.id of where the references were let go, if that is known
  holder TEXT                  -- the struct and member in which they were left
);

-- Whose references a leak or cycle is about. Suppressions ask.
CREATE TABLE IF NOT EXISTS cause_facts (
  cause_id INTEGER PRIMARY KEY, -- causes.id
  taker TEXT,                   -- user; library if one took them or was given them; NULL if unseen
  maker TEXT NOT NULL,          -- user if any of the objects was born as the user's, else library
  is_reached INTEGER NOT NULL   -- 1 if pointers led from system libraries' variables to all of them
);

-- One ring of a cycle, for the cause's example.
CREATE TABLE IF NOT EXISTS rings (
  cause_id INTEGER NOT NULL,  -- causes.id
  position INTEGER NOT NULL,  -- from 1; each object is the next position's holder
  holder_id INTEGER NOT NULL, -- objects.id
  member TEXT,                -- the member of the holder that leads to the object
  object_id INTEGER NOT NULL, -- objects.id
  site_id INTEGER NOT NULL,   -- sites.id of where the holder's reference was taken
  PRIMARY KEY (cause_id, position)
) WITHOUT ROWID;

-- A moment that the program or the user marked.
CREATE TABLE IF NOT EXISTS checkpoints (
  id INTEGER PRIMARY KEY,      -- in order within a process
  process_id INTEGER NOT NULL, -- processes.id
  name TEXT,                   -- as given
  stamp INTEGER NOT NULL       -- as in events
);

-- The references that were outstanding at a checkpoint.
CREATE TABLE IF NOT EXISTS checkpoint_sites (
  checkpoint_id INTEGER NOT NULL, -- checkpoints.id
  site_id INTEGER NOT NULL,       -- sites.id of where they were taken
  outstanding INTEGER NOT NULL,   -- how many
  PRIMARY KEY (checkpoint_id, site_id)
) WITHOUT ROWID;
