/* One reader for each key. It parses the value into the type, or leaves an error in the scanner. */
#include "collector/spec/spec_keys.h"

#include <ctype.h>

static void read_offset(struct scanner *in, struct spec_type *type)
{
	type->layout.count_offset = (int32_t)scan_number(in, -4096, 1 << 24, "an offset in bytes");
	type->has_offset = true;
	type->count_source = COUNT_GIVEN;
}

static void read_count(struct scanner *in, struct spec_type *type)
{
	if (scan_accept(in, "auto")) {
		type->count_source = COUNT_AUTO;
	} else if (scan_accept(in, "none")) {
		type->count_source = COUNT_ABSENT;
	} else if (isdigit((unsigned char)*in->at) || *in->at == '-') {
		read_offset(in, type);
	} else {
		(void)(scan_accept(in, "struct") || scan_accept(in, "class") ||
		       scan_accept(in, "union"));

		auto_free char *name = scan_name(in);
		auto_free char *more =
			scan_accept(in, ".") || (*name && name[strlen(name) - 1] == '.')
				? scan_name(in)
				: NULL;
		char *dot = strchr(name, '.');

		if (dot)
			*dot++ = '\0';
		free(type->record);
		free(type->member);
		type->record = xstrdup(name);
		type->member = concat(dot ?: "", more ?: "", NULL);
		type->count_source = COUNT_GIVEN;
		if (!*type->record || !*type->member)
			in->error = "struct NAME.MEMBER, an offset, auto or none";
	}
}

static void read_width(struct scanner *in, struct spec_type *type)
{
	type->layout.count_width = scan_number(in, 1, 8, "1, 2, 4 or 8");
	if (type->layout.count_width & (type->layout.count_width - 1))
		in->error = "1, 2, 4 or 8";
}

static void read_bits(struct scanner *in, struct spec_type *type)
{
	int64_t low = scan_number(in, 0, 63, "bits such as 0..14");

	scan_expect(in, "..", "bits such as 0..14");
	type->layout.count_shift = low;
	type->layout.count_bits = scan_number(in, low, 63, "bits such as 0..14") - low + 1;
}

static void read_bias(struct scanner *in, struct spec_type *type)
{
	type->layout.count_bias = scan_number(in, 0, 1, "0 or 1");
	type->has_bias = true;
}

static void read_immortal(struct scanner *in, struct spec_type *type)
{
	struct probe_type *layout = &type->layout;

	layout->immortal_min = layout->immortal_max =
		scan_number(in, INT64_MIN, INT64_MAX, "a count");
	if (scan_accept(in, ".."))
		layout->immortal_max = scan_is_done(in)
					       ? INT64_MAX
					       : scan_number(in, layout->immortal_min, INT64_MAX,
							     "the last count of the range");
}

static void read_handle(struct scanner *in, struct spec_type *type)
{
	type->layout.flags |= TYPE_HANDLE;
	type->layout.handle_width = 4;
	if (scan_accept(in, "int"))
		return;
	type->layout.handle_width = 8;
	scan_expect(in, "long", "int or long");
}

static struct operand read_field(struct scanner *in)
{
	struct operand operand = scan_operand(in);

	if (!in->error && (operand.base != BASE_OBJECT || !operand.loads))
		in->error = "a field such as *(object+8)";
	return operand;
}

static void read_tag(struct scanner *in, struct spec_type *type)
{
	type->layout.flags |= TYPE_TAGGED;
	if (!scan_accept(in, "vtable")) {
		type->layout.tag = read_field(in);
		return;
	}
	type->layout.flags |= TYPE_VTABLE;
	type->layout.tag = (struct operand){ .base = BASE_OBJECT, .loads = 1 };
}

static void read_tag_root(struct scanner *in, struct spec_type *type)
{
	type->layout.tag_root = scan_number(in, 1, INT64_MAX, "a tag's number");
}

static void read_kept(struct scanner *in, struct spec_type *type)
{
	type->kept_bit = scan_flag_bit(in);
}

static void read_leaf(struct scanner *in, struct spec_type *type)
{
	const struct operand *field = &type->leaf.tested;

	scan_condition(in, &type->leaf);
	if (!in->error && (field->base != BASE_OBJECT || field->loads != 1))
		in->error = "a test of a field, such as *(object+8) == 1";
}

static void read_size(struct scanner *in, struct spec_type *type)
{
	type->size = scan_number(in, 1, INT32_MAX, "a size in bytes");
}

static void read_revives(struct scanner *in, struct spec_type *type)
{
	type->layout.flags |= scan_yes_or_no(in) ? 0 : TYPE_DIES_AT_ZERO;
}

static void read_births(struct scanner *in, struct spec_type *type)
{
	type->has_births_in_code = scan_accept(in, "code");
	if (type->has_births_in_code || scan_accept(in, "some"))
		type->layout.flags |= TYPE_UNSEEN_BIRTHS;
	else
		scan_expect(in, "all", "all, some or code");
}

static void read_verify(struct scanner *in, struct spec_type *type)
{
	type->layout.verification = VERIFY_DESCRIPTOR;
	if (scan_accept(in, "descriptor"))
		return;
	type->layout.verification = VERIFY_MAPPING;
	scan_expect(in, "mapping", "descriptor or mapping");
}

static void read_inline(struct scanner *in, struct spec_type *type)
{
	type->is_inlined = scan_yes_or_no(in);
}

static void read_requires(struct scanner *in, struct spec_type *type)
{
	free(type->required_symbol);
	type->required_symbol = scan_name(in);
}

const struct spec_key spec_keys[] = {
	{ "count", read_count },   { "offset", read_offset },	  { "width", read_width },
	{ "bits", read_bits },	   { "immortal", read_immortal }, { "handle", read_handle },
	{ "tag", read_tag },	   { "tag-root", read_tag_root }, { "kept", read_kept },
	{ "size", read_size },	   { "revives", read_revives },	  { "births", read_births },
	{ "inline", read_inline }, { "requires", read_requires }, { "verify", read_verify },
	{ "leaf", read_leaf },	   { "bias", read_bias },
};
