/* Works out the values that a probe names. */
#pragma once

#include "collector/agent/shadow.h"

/* One firing of a probe: what its operands are evaluated against. */
struct firing {
	const struct probe *probe;
	struct registers *registers;
	const uint64_t *arguments; /* as the function received them, in a probe on its return */
	uint64_t object;
};

HOT uint64_t operand_base(const struct firing *firing, unsigned base)
{
	if (likely(base < REG_COUNT))
		return firing->registers->general[base];
	if (base == BASE_NONE)
		return 0;
	if (base == BASE_MODULE)
		return firing->probe->bias;
	if (base == BASE_OBJECT)
		return firing->object;
	return firing->arguments ? firing->arguments[base - BASE_ARGUMENT] : 0;
}

/* The value before any load. */
HOT uint64_t operand_start(const struct firing *firing, const struct operand *operand)
{
	uint64_t value = operand_base(firing, operand->base);

	if (unlikely(operand->scale == SCALE_PRODUCT))
		value *= operand_base(firing, operand->index);
	else if (unlikely(operand->scale))
		value += operand_base(firing, operand->index) * operand->scale;
	return value + operand->offsets[0];
}

/* Takes VALUE through the operand's loads. False if they lead to memory that cannot be read. */
HOT bool operand_load(const struct operand *operand, uint64_t *value)
{
	for (unsigned load = 1; unlikely(load <= operand->loads); load++) {
		if (!host_read(*value,
			       load == operand->loads && operand->width ? operand->width : 8,
			       value))
			return false;
		*value += operand->offsets[load];
	}
	return true;
}

HOT bool operand_read(const struct firing *firing, const struct operand *operand, uint64_t *value)
{
	*value = operand_start(firing, operand);
	return operand_load(operand, value);
}

/* 0 if the type has no tags, or this one cannot be read. */
HOT uint64_t object_tag(const struct probe_type *type, uint64_t object)
{
	uint64_t value = object + type->tag.offsets[0];

	return type->flags & TYPE_TAGGED && operand_load(&type->tag, &value) ? value : 0;
}

HOT bool object_count(const struct probe_type *type, uint64_t object, int64_t *count)
{
	uint64_t word;

	if (!type->count_width || !host_read(object + type->count_offset, type->count_width, &word))
		return false;
	*count = probe_type_count(type, word);
	return true;
}
