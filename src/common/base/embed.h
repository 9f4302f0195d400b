/* Files that are built into the program, so that it works wherever it is copied. */
#pragma once

/* Defines NAME as the NUL-terminated contents of PATH, a string relative to the project's root. */
#define EMBED(name, path)                                                           \
	__asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name \
		": .incbin \"" path "\"\n.byte 0\n.popsection");                    \
	extern const char name[] __attribute__((visibility("hidden")))
