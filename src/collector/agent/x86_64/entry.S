/* The ways from the host's code into the agent's. None may change a register or a flag. */

	.intel_syntax noprefix
	.text

	.macro function name
	.globl \name
	.hidden \name
	.type \name, @function
	.p2align 4
\name:
	.cfi_startproc
	endbr64
	.endm

	.macro end name
	.cfi_endproc
	.size \name, . - \name
	.endm

/* struct registers lies just below rbp. */
#define REGISTERS 144
#define SAVED(number) [rbp - REGISTERS + 8 * number]
#define SAVED_FLAGS [rbp - 8]
/* From rbp up: the host's rbp, the way back to the trampoline, the host's rdi, its red zone. */
#define HOST_STACK (24 + 128)

/* For hooks at the start or the return of a function, where the flags mean nothing. */
function probe_entry_if_tracking
	cmp byte ptr [rip + agent], 0
	jne probe_entry
	ret
end probe_entry_if_tracking

/* A trampoline has stepped over the red zone, pushed rdi and loaded it with the probe. */
function probe_entry
	.cfi_signal_frame
	.cfi_undefined rip
	push rbp
	mov rbp, rsp
	lea rsp, [rsp - REGISTERS]
	mov SAVED(0), rax
	lahf
	seto al
	mov SAVED_FLAGS, rax
	mov SAVED(1), rdx
	mov SAVED(2), rcx
	mov SAVED(3), rbx
	mov SAVED(4), rsi
	mov rax, [rbp + 16]
	mov SAVED(5), rax
	mov rax, [rbp]
	mov SAVED(6), rax
	lea rax, [rbp + HOST_STACK]
	mov SAVED(7), rax
	mov SAVED(8), r8
	mov SAVED(9), r9
	mov SAVED(10), r10
	mov SAVED(11), r11
	mov SAVED(12), r12
	mov SAVED(13), r13
	mov SAVED(14), r14
	mov SAVED(15), r15
	mov rsi, rsp
	and rsp, -16

	/* A debugger unwinds straight to the probed instruction, past the trampoline. */
	.cfi_def_cfa rbp, HOST_STACK
	.irp number, 0, 1, 2, 4, 5, 6, 7, 8, 9, 10, 11, 16
	.cfi_offset \number, -HOST_STACK - REGISTERS + 8 * \number
	.endr
	call probe_fire

	/* In a signal frame, gdb takes the rules at the return address itself. */
	mov rax, SAVED_FLAGS
	.cfi_undefined rip
	add al, 0x7f
	sahf
	mov rax, SAVED(0)
	mov rdx, SAVED(1)
	mov rcx, SAVED(2)
	mov rsi, SAVED(4)
	mov r8, SAVED(8)
	mov r9, SAVED(9)
	mov r10, SAVED(10)
	mov r11, SAVED(11)
	leave
	ret
end probe_entry

/*
 * Turns a constructor's tail call into a call, so that its return can be probed. The trampoline
 * calls this with a two-byte jump to its probes after the call, and the tail jump after that.
 * The frame is described as the constructor's own, so exceptions pass through it.
 */
#define STACK_ARGUMENTS 16
function tail_call
	.cfi_def_cfa_offset 16
	push rax
	.cfi_adjust_cfa_offset 8
	mov rax, [rsp + 8]
	lea rax, [rax + 2]
	push rax
	.cfi_adjust_cfa_offset 8
	mov rax, [rsp + 8]
	.rept STACK_ARGUMENTS
	push qword ptr [rsp + 24 + 8 * STACK_ARGUMENTS]
	.cfi_adjust_cfa_offset 8
	.endr
	notrack call [rsp + 8 * STACK_ARGUMENTS]
	.globl tail_call_return
	.hidden tail_call_return
tail_call_return:
	lea rsp, [rsp + 16 + 8 * STACK_ARGUMENTS]
	.cfi_def_cfa_offset 16
	ret
end tail_call

/* x87, SSE, AVX and AVX-512 state fit in a page. The area starts zeroed, as xrstor demands. */
#define VECTOR_STATE 0xe7
function call_on_stack
	push rbp
	.cfi_def_cfa_offset 16
	.cfi_offset rbp, -16
	mov rbp, rsp
	.cfi_def_cfa_register rbp
	push rcx
	lea rsp, [rdx - 4096]
	mov r8, rdi
	mov rdi, rsi
	test cl, cl
	jz 1f
	mov eax, VECTOR_STATE
	xor edx, edx
	xsave [rsp]
	vzeroupper
	call r8
	mov eax, VECTOR_STATE
	xor edx, edx
	xrstor [rsp]
	jmp 2f
1:	fxsave [rsp]
	call r8
	fxrstor [rsp]
2:	leave
	.cfi_def_cfa rsp, 8
	ret
end call_on_stack

function signal_return
	.cfi_undefined rip
	mov eax, 15
	syscall
end signal_return

/*
 * zstd works in the memory it is given and needs none of these, but it names them. Defined here,
 * they cannot bind to the host's.
 */
	.irp name, malloc, calloc, free, __stack_chk_fail, ZSTD_trace_compress_begin, ZSTD_trace_compress_end
function \name
	xor eax, eax
	ret
end \name
	.endr

/* Tells the planner to leave this module's system calls alone. The linker keeps every note. */
	.section .refcnt_agent, "", @note
	.long 0, 0, 0

	.section .note.GNU-stack, "", @progbits

/* Says that this object works with indirect branch tracking and shadow stacks. */
	.section .note.gnu.property, "a"
	.p2align 3
	.long 4, 16, 5
	.asciz "GNU"
	.long 0xc0000002, 4, 3, 0
