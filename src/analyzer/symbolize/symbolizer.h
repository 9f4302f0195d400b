/*
 * From a module and an address to what people and blame want to know about it. Every answer is
 * right or absent: only a file with the module's build-id is read.
 *
 * MODULE is an id of the trace that the symbolizer was made for; 0 and unknown ids give absent
 * answers. Unless said to be malloc'd, results belong to the symbolizer and live as long as it
 * does. Strings are interned, so equal strings are equal pointers. Answers are cached. Not
 * thread-safe.
 */
#pragma once

#include "common/binary/binary.h"
#include "common/trace/trace.h"

/* One per function of a module, shared by its inlined copies and clones (.part, .isra, .cold). */
struct source_function {
	const char *name;      /* "ns::List<int>::push": no parameters, no clone suffix */
	const char *signature; /* "ns::List<int>::push(int const&)"; for C, the name */
	const char *base_name; /* "push" */
	const char *file;      /* where it is defined, or NULL */
	uint32_t line;
	bool has_dwarf; /* otherwise it is only a symbol, and what follows comes from its name */
	bool is_constructor, is_destructor;
	bool in_system_header; /* it is defined under /usr/include or a compiler's directory */
	bool is_artificial;    /* the compiler wrote it */
};

struct source_frame {
	const struct source_function *function; /* NULL if nothing names it */
	const char
		*file; /* relative to the compilation's directory if inside it; NULL if unknown */
	const char *path;	 /* the same file, absolute as far as DWARF tells */
	uint32_t line, column;	 /* 0 if unknown */
	uint64_t function_vaddr; /* start of the machine code function it lies in; 0 if unknown */
	bool is_inlined;	 /* into the next frame */
};

/* Innermost first. There is always at least one frame, and the last is not inlined. */
struct source_frames {
	uint32_t count;
	struct source_frame items[];
};

/* A place in a module's code, as in struct trace_stack. */
struct code_address {
	uint64_t vaddr;
	uint32_t module;
};

enum {
	TAIL_CALLS_MAX = 8
};

/* How a function's return value or parameter leads to a struct or class. */
enum reference_kind {
	REFERENCE_NONE,
	REFERENCE_POINTER,	 /* T *, T & */
	REFERENCE_SMART_POINTER, /* by value or const &, a small class around a T * */
	REFERENCE_OUT,		 /* T **, T *&, or a pointer or non-const & to a smart pointer */
	REFERENCE_VALUE,	 /* the struct itself, which has no aliases */
	REFERENCE_BYTES,	 /* char *, which may point behind a header */
};

struct type_reference {
	enum reference_kind kind;
	/* The struct's or class's qualified name or, without one, its typedef's. NULL for void. */
	const char *name;
	/*
	 * NULL-terminated: NAME, its typedefs here, then its bases and first members, outward in.
	 */
	const char *const *aliases;
	uint32_t size; /* of the struct that is pointed to; 0 if unknown */
	bool is_const;
};

struct function_types {
	struct type_reference result;
	bool has_result;	  /* it is not void */
	uint32_t parameter_count; /* `this` is the first */
	struct type_reference parameters[];
};

struct symbolizer;

/* TRACE must outlive the symbolizer. SEARCH may be NULL. Modules are opened on first use. */
struct symbolizer *symbolizer_new(const struct trace *trace, const struct binary_search *search);
void symbolizer_free(struct symbolizer *symbolizer);

enum module_symbols {
	SYMBOLS_MISSING, /* no file with the module's build-id was found */
	SYMBOLS_NAMES,	 /* symbol tables only */
	SYMBOLS_DWARF,
};

enum module_symbols symbolizer_module_symbols(struct symbolizer *symbolizer, uint32_t module);

/* NULL if no file has the module's build-id. */
struct binary *symbolizer_binary(struct symbolizer *symbolizer, uint32_t module);

/* Added to a vaddr, gives one frame from the symbol table, and spares unpacking the DWARF. */
#define SYMBOL_ONLY (UINT64_C(1) << 61)

/* Never NULL. */
const struct source_frames *symbolizer_frames(struct symbolizer *symbolizer, uint32_t module,
					      uint64_t vaddr);

/*
 * The frames that tail calls removed between CALLER, a frame's parent, and CALLEE, the frame.
 * Stores them in MISSING, outermost first, and returns how many. Each is an address to pass to
 * symbolizer_frames: the jump itself or, where only the function that was called is certain, that
 * function's address plus TAIL_CALL_NAME_ONLY, which gives one frame with no line.
 */
size_t symbolizer_tail_calls(struct symbolizer *symbolizer, struct code_address caller,
			     struct code_address callee,
			     struct code_address missing[TAIL_CALLS_MAX]);
#define TAIL_CALL_NAME_ONLY (UINT64_C(1) << 62)

/* The function that the direct or PLT call at CALLER names, in whichever module, or NULL. */
const char *symbolizer_called_name(struct symbolizer *symbolizer, struct code_address caller);

/* NULL if FUNCTION has no DWARF. */
const struct function_types *symbolizer_function_types(struct symbolizer *symbolizer,
						       const struct source_function *function);

/*
 * "parent", "links.next" or "slots[3]": the innermost member at OFFSET of the struct, class or
 * typedef TYPE, or NULL. MODULE is asked first, then the trace's own modules.
 */
const char *symbolizer_member(struct symbolizer *symbolizer, uint32_t module, const char *type,
			      int64_t offset);

/* "cache", "cache.head", "table[3].next" or, without DWARF, "cache+0x10". NULL if unknown. */
const char *symbolizer_global(struct symbolizer *symbolizer, uint32_t module, uint64_t vaddr);

/* The class whose vtable covers VADDR, or NULL. */
const char *symbolizer_vtable_class(struct symbolizer *symbolizer, uint32_t module, uint64_t vaddr);

/*
 * The text of FRAME's line, trimmed, as raw bytes. NULL unless the file was saved, or is still, as
 * MODULE was built from it.
 */
const char *symbolizer_source_line(struct symbolizer *symbolizer, uint32_t module,
				   const struct source_frame *frame);
