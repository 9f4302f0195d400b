#include "common/trace/stream.h"

#include "common/trace/fields.h"

static uint32_t node_stack(const struct stream *stream, uint32_t node)
{
	return node ? stream->stacks.items[node - 1] : 0;
}

static void define_node(struct stream *stream, struct trace *trace, struct fields *in)
{
	uint32_t back = field_below(in, stream->stacks.count + 1);
	uint32_t module = field_below(in, trace->modules.count);
	uint64_t vaddr = field_number(in);
	uint32_t parent = node_stack(stream, stream->stacks.count - back);

	if (!in->is_bad)
		vec_push(&stream->stacks, trace_stack_findnew(trace, parent, module, vaddr));
}

static void define_site(struct stream *stream, const struct trace *trace, struct fields *in)
{
	uint32_t back = field_below(in, stream->stacks.count + 1);
	struct stream_site site = { .stack = node_stack(stream, stream->stacks.count - back) };

	site.action = field_below(in, ACTION_MOVE + 1);
	site.flags = field_number(in);
	site.type = field_below(in, trace->types.count);
	site.delta = (int32_t)unzigzag(field_below(in, UINT32_MAX));
	site.tag_module = field_below(in, trace->modules.count);
	site.tag = field_number(in);
	vec_push(&stream->sites, site);
}

static void define_tag(struct trace_process *process, struct fields *in)
{
	struct map_entry *entry = map_findnew(&process->tag_names, field_number(in));

	free(entry->pointer);
	entry->pointer = field_string(in);
}

bool stream_define(struct stream *stream, struct trace *trace, uint32_t process,
		   const uint8_t *definitions, size_t size)
{
	struct fields in = fields_of(definitions, size);

	while (fields_left(&in)) {
		switch (field_number(&in)) {
		case DEFINE_NODE:
			define_node(stream, trace, &in);
			break;
		case DEFINE_SITE:
			define_site(stream, trace, &in);
			break;
		case DEFINE_TAG:
			define_tag(&trace->processes.items[process], &in);
			break;
		default:
			return false;
		}
	}
	return !in.is_bad;
}

void stream_fini(struct stream *stream)
{
	vec_fini(&stream->sites);
	vec_fini(&stream->stacks);
}
