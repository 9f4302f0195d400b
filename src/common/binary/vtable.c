#include "common/binary/vtable.h"

#include <libiberty/demangle.h>

char *binary_vtable_class(struct binary *binary, uint64_t vaddr)
{
	static const char prefix[] = "vtable for ";
	const struct symbol *symbol = binary_symbol_find(binary, vaddr);

	if (!symbol)
		return NULL;

	auto_free char *linked = xstrndup(symbol->name, strcspn(symbol->name, "."));
	auto_free char *name = cplus_demangle(linked, DMGL_PARAMS);

	return name && !strncmp(name, prefix, strlen(prefix)) ? xstrdup(name + strlen(prefix))
							      : NULL;
}
