/*
 * A stack machine whose values are counted by macros, and move between a stack, variables and
 * pairs.
 */
#include "counted.h"

struct value {
	long number;
	int refcount;
	struct value *head, *tail;
};
struct machine {
	struct value *stack[16], *variables[4], *error;
	int depth;
};

static void value_destroy(struct value *value);

#define INCREF(object) (++(object)->refcount)
#define DECREF(object)                                 \
	do {                                           \
		struct value *dying_ = (object);       \
		if (dying_ && --dying_->refcount == 0) \
			value_destroy(dying_);         \
	} while (0)

static void value_destroy(struct value *value)
{
	DECREF(value->head); /* gives: head */
	DECREF(value->tail); /* gives: tail */
	free(value);
}

OPAQUE struct value *boxed(long number)
{
	struct value *value = calloc(1, sizeof(*value));

	value->number = number;
	value->refcount = 1;
	return value;
}

static void push(struct machine *vm, struct value *value)
{
	INCREF(value); /* takes: pushed */
	vm->stack[vm->depth++] = value;
}

static struct value *pop(struct machine *vm)
{
	struct value *top = vm->stack[--vm->depth];

	vm->stack[vm->depth] = NULL;
	return top;
}

static void op_constant(struct machine *vm, int operand)
{
	struct value *literal = boxed(operand); /* takes: literal */

	push(vm, literal);
	DECREF(literal); /* gives: literal */
}

static void op_load(struct machine *vm, int operand)
{
	if (vm->variables[operand % 4])
		push(vm, vm->variables[operand % 4]);
	else
		op_constant(vm, 0);
}

static void op_store(struct machine *vm, int operand)
{
	struct value *top = vm->stack[vm->depth - 1];

	INCREF(top);			    /* takes: variable */
	DECREF(vm->variables[operand % 4]); /* gives: variable */
	vm->variables[operand % 4] = top;
}

static void op_add(struct machine *vm, int operand)
{
	struct value *right = pop(vm), *left = pop(vm);
	struct value *sum = boxed((left->number + right->number + operand) % 97); /* takes: sum */

	if (sum->number % 9 == 0) {
		DECREF(vm->error); /* gives: error */
		INCREF(right);	   /* takes: error */
		vm->error = right;
	}
	DECREF(left);  /* gives: pushed */
	DECREF(right); /* gives: pushed */
	push(vm, sum);
	DECREF(sum); /* gives: sum */
}

static void op_pair(struct machine *vm, int operand)
{
	struct value *pair = boxed(operand); /* takes: pair */

	pair->head = vm->stack[vm->depth - 1];
	INCREF(pair->head);	/* takes: head */
	pair->tail = boxed(-1); /* takes: tail */
	push(vm, pair);
	DECREF(pair); /* gives: pair */
}

static void op_discard(struct machine *vm, int operand)
{
	(void)operand;
	DECREF(pop(vm)); /* gives: pushed */
}

int main(void)
{
	static void (*const program[])(struct machine *, int) = {
		op_constant, op_load,	 op_add,  op_store, op_pair,	op_load,
		op_add,	     op_discard, op_pair, op_store, op_discard, op_discard,
	};
	struct machine vm = { 0 };

	for (int run = 0; run < 40; run++)
		for (int pc = 0; pc < (int)(sizeof(program) / sizeof(*program)); pc++)
			program[pc](&vm, run * 3 + pc);
	printf("%ld\n", vm.variables[0]->number);
	for (int i = 0; i < 4; i++)
		DECREF(vm.variables[i]); /* gives: variable */
	DECREF(vm.error);		 /* gives: error */
	return 0;
}
