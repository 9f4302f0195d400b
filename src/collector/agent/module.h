/* The program or a library, as it lies in this process. */
#pragma once

#include "collector/agent/agent.h"

struct module {
	uint64_t start;
	_Atomic uint64_t
		end;	     /* 0 while the entry is unused; set last, for readers without a lock */
	uint64_t bias;	     /* an address here, less the vaddr in the file */
	const void *dynamic; /* its dynamic section, which identifies it */
	const struct unwind_table *unwind; /* in the channel; NULL for none */
	const struct plan_image *plan;	   /* likewise */
	uint8_t *trampolines;		   /* NULL unless it has been patched */
	uint32_t id;			   /* in the trace */
	bool is_present;		   /* in the loader's list, when that was last read */
};
