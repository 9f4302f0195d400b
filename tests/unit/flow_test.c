/* What the value flow makes of a store, however the instructions before it are arranged. */
#include "common/code/flow.h"

#include "compiled.h"

struct expectation {
	const char *instructions; /* their last store is the one that is judged */
	enum shape shape;
	int32_t delta;
};

static void store_expect(struct expectation expected)
{
	auto_free char *source =
		xasprintf(".intel_syntax noprefix\n"
			  ".globl f; .type f, @function\n"
			  "f: .cfi_startproc; %s; ret; .cfi_endproc; .size f, . - f\n"
			  ".section .note.GNU-stack\n",
			  expected.instructions);
	auto_compiled char *path = compiled("-x assembler", source);
	struct binary *binary = binary_open(path, NULL);
	auto_vec byte_vec unwind = { 0 };
	struct dataflow flow = { 0 };
	struct code code;
	int32_t delta;

	unwind_table_build(binary, &unwind);
	code_init(&code, binary, (const struct unwind_table *)unwind.items);
	code_decode_whole(&code, code_export_find(&code, "f"), &flow.insns);
	flow_run(&flow, &code, code_export_find(&code, "f"));

	size_t store = flow.insns.count;

	while (store && !flow.insns.items[--store].store_width)
		;

	enum shape shape = flow_shape(&flow, store, &delta);

	flow_fini(&flow);
	code_fini(&code);
	binary_close(binary);
	if (shape != expected.shape || delta != expected.delta)
		fail_msg("shape %d and delta %d for: %s", shape, delta, expected.instructions);
}

static void stores_expect(const struct expectation *all, size_t count)
{
	for (size_t i = 0; i < count; i++)
		store_expect(all[i]);
}

static void one_instruction_may_be_a_step(UNUSED_STATE)
{
	static const struct expectation all[] = {
		{ "inc dword ptr [rdi + 8]", SHAPE_STEP, 1 },
		{ "lock sub dword ptr [rdi], 2", SHAPE_STEP, -2 },
		{ "or eax, -1; lock xadd [rdi], eax", SHAPE_STEP, -1 },
		{ "lock add [rdi], esi", SHAPE_CHANGE, 0 },
		{ "mov dword ptr [rdi], 1", SHAPE_SET, 0 },
	};

	stores_expect(all, ARRAY_SIZE(all));
}

static void a_load_is_followed_to_its_store(UNUSED_STATE)
{
	static const struct expectation all[] = {
		{ "mov eax, [rdi + 4]; lea edx, [rax + 1]; mov [rdi + 4], edx", SHAPE_STEP, 1 },
		/* The same address, spelt in another way. */
		{ "mov eax, [rdi + 4]; dec eax; add rdi, 4; mov [rdi], eax", SHAPE_STEP, -1 },
		/* The pointer is loaded twice. */
		{ "mov rax, [rdi]; mov edx, [rax]; inc edx; mov rcx, [rdi]; mov [rcx], edx",
		  SHAPE_STEP, 1 },
		/* By way of the red zone, as at -O0. */
		{ "mov eax, [rdi]; mov [rsp - 4], eax; mov edx, [rsp - 4]; inc edx; mov [rdi], edx",
		  SHAPE_STEP, 1 },
		/* Across a branch that leaves it alone. */
		{ "mov eax, [rdi]; test esi, esi; jz 1f; mov edx, 5; 1: dec eax; mov [rdi], eax",
		  SHAPE_STEP, -1 },
		{ "mov eax, [rdi]; 1: lea edx, [rax + 1]; lock cmpxchg [rdi], edx; jnz 1b",
		  SHAPE_STEP, 1 },
	};

	stores_expect(all, ARRAY_SIZE(all));
}

static void other_values_are_not_taken_for_the_count(UNUSED_STATE)
{
	static const struct expectation all[] = {
		{ "mov eax, [rdi]; add eax, 2; mov [rdi + 4], eax", SHAPE_SET, 0 },
		{ "mov eax, [rsi]; add eax, 2; mov [rdi], eax", SHAPE_SET, 0 },
		/* A call may change ecx, but not rbx. */
		{ "mov rbx, rdi; mov ecx, [rbx]; call rsi; add ecx, 2; mov [rbx], ecx", SHAPE_SET,
		  0 },
		{ "mov rbx, rdi; mov r12d, [rbx]; call rsi; add r12d, 2; mov [rbx], r12d",
		  SHAPE_STEP, 2 },
		{ "mov eax, [rdi]; test esi, esi; jz 1f; mov eax, 5; 1: add eax, 2; mov [rdi], eax",
		  SHAPE_SET, 0 },
	};

	stores_expect(all, ARRAY_SIZE(all));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_instruction_may_be_a_step),
		cmocka_unit_test(a_load_is_followed_to_its_store),
		cmocka_unit_test(other_values_are_not_taken_for_the_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
