#include "analyzer/render/emit.h"

#include <assert.h>
#include <ctype.h>
#include <stdarg.h>

#include "common/base/vec.h"

static const char *const replacements[][128] = {
	[SYNTAX_JSON] = { ['"'] = "\\\"", ['\\'] = "\\\\", ['\n'] = "\\n", ['\t'] = "\\t" },
	[SYNTAX_SCRIPT] = { ['"'] = "\\\"", ['\\'] = "\\\\", ['<'] = "\\u003c" },
	[SYNTAX_XML] = { ['"'] = "&quot;",
			 ['&'] = "&amp;",
			 ['<'] = "&lt;",
			 ['>'] = "&gt;",
			 ['\n'] = "&#10;" },
	[SYNTAX_CSV] = { ['"'] = "\"\"", ['\n'] = "\n" },
	[SYNTAX_DOT] = { ['"'] = "\\\"", ['\\'] = "\\\\", ['&'] = "&amp;" },
	[SYNTAX_FOLDED] = { [';'] = ":" },
};

static void write_invisible(struct output *out, const char *text, struct character c)
{
	bool is_json = out->syntax == SYNTAX_JSON || out->syntax == SYNTAX_SCRIPT;
	const char *backslash = replacements[out->syntax]['\\'] ?: "\\";

	if (is_json && c.is_valid) {
		fprintf(out->file, "\\u%04x", (unsigned)c.code);
		return;
	}
	for (size_t i = 0; i < c.size; i++)
		fprintf(out->file, "%sx%02x", backslash, (unsigned char)text[i]);
}

static void write_escaped(struct output *out, const char *text)
{
	const char *pending = text;

	while (*text) {
		struct character c = character_at(text);
		const char *replacement = c.code < 128 ? replacements[out->syntax][c.code] : NULL;

		if (replacement || !character_is_visible(c)) {
			fwrite_unlocked(pending, 1, text - pending, out->file);
			if (replacement)
				fputs_unlocked(replacement, out->file);
			else
				write_invisible(out, text, c);
			pending = text + c.size;
		}
		text += c.size;
	}
	fwrite_unlocked(pending, 1, text - pending, out->file);
}

static void write_spaces(struct output *out, int count)
{
	while (count-- > 0)
		putc_unlocked(' ', out->file);
}

/* A negative WIDTH aligns to the left, as in printf. */
static void write_padded(struct output *out, const char *text, int width)
{
	int padding = width ? abs(width) - text_width(text) : 0;

	write_spaces(out, width > 0 ? padding : 0);
	write_escaped(out, text);
	write_spaces(out, width < 0 ? padding : 0);
}

/* AT follows the percent sign. Returns the end of the conversion. */
static const char *write_conversion(struct output *out, const char *at, va_list *args)
{
	int direction = *at == '-' ? -1 : 1;
	bool has_sign = *at == '+';
	int width = 0;

	at += direction < 0 || has_sign;
	if (*at == '*')
		width = va_arg(*args, int);
	for (at += *at == '*'; isdigit((unsigned char)*at); at++)
		width = width * 10 + *at - '0';
	width *= direction;

	bool is_long = *at == 'l' || *at == 'z';

	at += is_long;
	if (*at == '%') {
		putc_unlocked('%', out->file);
	} else if (*at == 's') {
		write_padded(out, va_arg(*args, const char *) ?: "", width);
	} else if (*at == 'x') {
		fprintf(out->file, "%*lx", width, va_arg(*args, unsigned long));
	} else {
		assert(*at == 'd' || *at == 'u');
		fprintf(out->file, has_sign ? "%+*ld" : "%*ld", width,
			is_long ? va_arg(*args, long) : va_arg(*args, int));
	}
	return at + 1;
}

void emit(struct output *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	while (*format) {
		if (*format == '%')
			format = write_conversion(out, format + 1, &args);
		else if (*format == '\033' && !out->has_color)
			format = strchr(format, 'm') + 1;
		else
			putc_unlocked(*format++, out->file);
	}
	va_end(args);
}

void emit_json_string(struct output *out, const char *text)
{
	if (text)
		emit(out, "\"%s\"", text);
	else
		emit(out, "null");
}

void emit_separator(struct output *out, bool *is_first, const char *separator)
{
	if (!*is_first)
		fputs_unlocked(separator, out->file);
	*is_first = false;
}

struct output *capture_open(struct capture *capture)
{
	*capture = (struct capture){ 0 };
	capture->out.file = open_memstream(&capture->text, &capture->size);
	if (!capture->out.file)
		xmalloc_failed(BUFSIZ);
	return &capture->out;
}

char *capture_close(struct capture *capture)
{
	if (fclose(capture->out.file))
		xmalloc_failed(capture->size);
	return capture->text;
}
