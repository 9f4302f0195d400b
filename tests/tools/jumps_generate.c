/*
 * jumps_generate SEED [split]: prints a correct program that changes a count among switches, cold
 * paths, cases that fall through and every kind of goto. Its last line of output is its own tally
 * of the events that a trace should have. With "split", it is fit to have each block in its own
 * section.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	FUNCTIONS = 14,
	MIN_CASES = 5,
	MAX_CASES = 12,
};

enum style {
	STYLE_SWITCH,	     /* run once, so often without a frame */
	STYLE_SWITCH_LOOP,   /* its table's address stays in a register */
	STYLE_UNCHECKED,     /* a switch without a bounds check */
	STYLE_LABEL_TABLE,   /* goto *table[op] */
	STYLE_LABEL_OFFSETS, /* goto *(&&base + offsets[op]) */
	STYLE_THREADED,	     /* the same sums, stored in memory beforehand */
	STYLE_REENTERED,     /* a switch, some of whose cases leave by a long jump */
	STYLE_COUNT
};

static const char prologue[] =
	"#include <setjmp.h>\n"
	"#include <stdio.h>\n"
	"#include <stdlib.h>\n"
	"#define APART __attribute__((noinline))\n"
	"#define BARRIER __asm__ volatile(\"\" ::: \"memory\")\n"
	"#define GET o->refcount++; BARRIER\n"
	"#define PUT if (!--o->refcount) destroy(o); BARRIER\n"
	"struct object { int refcount; unsigned sum; };\n"
	"long taken, dropped;\n"
	"unsigned noise;\n"
	"jmp_buf buffer;\n"
	"void *words[5];\n"
	"APART void destroy(struct object *o) { free(o); }\n"
	"APART void warm(unsigned n) { noise = noise * 31 + n; }\n"
	"APART __attribute__((cold)) void rare(unsigned n) { noise = noise * 33 + n; }\n"
	"APART __attribute__((cold, noreturn)) void leave(void) { longjmp(buffer, 1); }\n"
	"APART __attribute__((noreturn)) void leap(void) { __builtin_longjmp(words, 1); }\n"
	"void (*volatile hook)(unsigned) = warm;\n";

/* Runs each function on strings of operations. With an argument, most operations never occur. */
static const char epilogue[] =
	"int main(int argc, char **argv)\n{\n"
	"\tstruct object *o = calloc(1, sizeof(*o));\n"
	"\tunsigned state = 1;\n"
	"\to->refcount = 1; BARRIER;\n"
	"\tfor (unsigned round = 0; round < 40 * sizeof(all) / sizeof(*all); round++) {\n"
	"\t\tunsigned which = round % (sizeof(all) / sizeof(*all));\n"
	"\t\tunsigned char ops[8] = { 0 };\n"
	"\t\tfor (int i = 0; i < 7; i++) {\n"
	"\t\t\tstate = state * 1103515245 + 12345;\n"
	"\t\t\tops[i] = 1 + (state >> 16) % (argc > 1 ? 2 : all[which].cases);\n"
	"\t\t}\n"
	"\t\tall[which].run(o, ops);\n"
	"\t}\n"
	"\tprintf(\"%u %u\\n\", o->sum, noise);\n"
	"\tfor (; dropped <= taken; dropped++) { PUT; }\n"
	"\tprintf(\"free|1 get|%ld new|1 put|%ld\\n\", taken, dropped);\n"
	"}\n";

static int below(int limit)
{
	return (int)(random() % limit);
}

static void filler_print(void)
{
	static int labels;
	int number = 1 + below(100);

	switch (below(12)) {
	case 0:
		printf(" warm(%d);", number);
		break;
	case 1:
	case 2:
	case 3:
		printf(" rare(%d);", number);
		break;
	case 4:
		printf(" if (__builtin_expect(noise %% 3 == 0, 0)) { taken++; rare(1); GET; }");
		break;
	case 5:
		labels++;
		printf(" taken += !(noise & 1);"
		       " __asm__ goto(\"testb $1, %%b0; jnz %%l1\" :: \"q\"(noise) : \"cc\" : skip%d);"
		       " GET; skip%d: o->sum++;",
		       labels, labels);
		break;
	case 6:
		printf(" switch (noise %% 6) { case 0: warm(1); case 1: taken++; rare(2); GET;"
		       " case 2: rare(3); break; case 3: o->sum ^= %d; case 4: o->sum++; }",
		       number);
		break;
	case 7:
		printf(" hook(%d);", number);
		break;
	default:
		printf(" o->sum += %d;", number);
	}
}

/* The tally comes first, so that the count's short instruction is often the last of its case. */
static void case_print(void)
{
	bool gets = below(2);

	if (gets)
		printf(" taken++;");
	for (int fillers = below(3); fillers; fillers--)
		filler_print();
	if (gets)
		printf(" GET;");
	else if (below(2))
		printf(" if (dropped < taken - 1) { dropped++; PUT; }");
}

static void switch_print(enum style style, int cases)
{
	const char *const endings[] = { " break;",	     " break;",	  " return;",
					" hook(1); return;", " leave();", " leap();" };

	if (style == STYLE_REENTERED)
		puts("\tif (setjmp(buffer)) { taken++; GET; return; }\n"
		     "\tif (__builtin_setjmp(words)) { taken++; GET; return; }");
	printf("\t%sswitch (*op) {\n", style == STYLE_SWITCH ? "" : "for (; *op; op++) ");
	for (int i = 1; i <= cases; i++) {
		printf("\tcase %d:", i);
		case_print();
		puts(below(2) && i < cases ? " ;"
					   : endings[below(style == STYLE_REENTERED ? 6 : 4)]);
	}
	puts(style == STYLE_UNCHECKED ? "\tdefault: __builtin_unreachable();\n\t}" : "\t}");
}

static void gotos_print(enum style style, int cases)
{
	const char *next = style == STYLE_LABEL_TABLE	  ? "goto *table[*op++];"
			   : style == STYLE_LABEL_OFFSETS ? "goto *(&&op0 + table[*op++]);"
							  : "goto **at++;";

	printf("\tstatic %s const table[] = {", style == STYLE_LABEL_TABLE ? "void *" : "int");
	for (int i = 0; i <= cases; i++)
		printf(" &&op%d%s,", i, style == STYLE_LABEL_TABLE ? "" : " - &&op0");
	puts(" };");
	if (style == STYLE_THREADED)
		puts("\tvoid *thread[8], **at = thread;\n"
		     "\tfor (int i = 0; i < 8; i++) thread[i] = &&op0 + table[op[i]];");
	printf("\t%s\n", next);
	for (int i = 1; i <= cases; i++) {
		printf("op%d:", i);
		case_print();
		printf(" %s\n", below(2) ? ";" : next);
	}
	puts("op0: return;");
}

int main(int argc, char **argv)
{
	int cases[FUNCTIONS];

	if (argc < 2)
		return 2;
	srandom(strtoul(argv[1], NULL, 10));
	puts(prologue);
	for (int i = 0; i < FUNCTIONS; i++) {
		enum style style = i % STYLE_COUNT;

		if (argc > 2 && (style == STYLE_LABEL_OFFSETS || style == STYLE_THREADED))
			style = STYLE_LABEL_TABLE;
		cases[i] = MIN_CASES + below(MAX_CASES - MIN_CASES + 1);
		/* The assembler cannot subtract labels that the compiler has put in two sections.
		 */
		if (style == STYLE_LABEL_OFFSETS || style == STYLE_THREADED)
			puts("__attribute__((section(\".text.whole\")))");
		printf("static APART void run%d(struct object *o, const unsigned char *op)\n{\n",
		       i);
		if (style >= STYLE_LABEL_TABLE && style <= STYLE_THREADED)
			gotos_print(style, cases[i]);
		else
			switch_print(style, cases[i]);
		puts("}");
	}
	puts("struct { void (*run)(struct object *, const unsigned char *); int cases; } all[] = {");
	for (int i = 0; i < FUNCTIONS; i++)
		printf("\t{ run%d, %d },\n", i, cases[i]);
	printf("};\n%s", epilogue);
	return 0;
}
