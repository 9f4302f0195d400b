#include "common/machine/transfer.h"

#include <Zydis/Zydis.h>

enum {
	HANDLE_SIZE = 4 /* the narrowest value that may name an object, such as a descriptor */
};

static uint8_t end_of(struct place place)
{
	if (place.width < HANDLE_SIZE)
		return END_NONE;
	if (place.kind == PLACE_REGISTER)
		return place.reg;
	return place.kind == PLACE_MEMORY ? END_MEMORY : END_NONE;
}

static uint8_t vector_end_of(const ZydisDecodedOperand *operand, const struct insn *insn)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return insn->has_memory ? END_MEMORY : END_NONE;
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return END_NONE;
	if (operand->reg.value >= ZYDIS_REGISTER_XMM0 && operand->reg.value <= ZYDIS_REGISTER_XMM15)
		return END_VECTOR + 2 * (operand->reg.value - ZYDIS_REGISTER_XMM0);
	return end_of(insn->to.kind == PLACE_REGISTER ? insn->to : insn->from);
}

static uint8_t second_word(uint8_t end)
{
	return end >= END_VECTOR && end != END_NONE ? end + 1 : END_NONE;
}

static size_t both_words(struct transfer transfers[2], uint8_t to, uint8_t first, uint8_t second)
{
	transfers[0] = (struct transfer){ to, first, END_NONE };
	transfers[1] = (struct transfer){ second_word(to), second, END_NONE };
	if (to == END_NONE)
		return 0;
	return to < END_VECTOR ? 1 : 2;
}

static size_t one_word(struct transfer transfers[2], uint8_t to, uint8_t from, uint8_t also)
{
	transfers[0] = (struct transfer){ to, from, also };
	return to != END_NONE;
}

/* Compilers copy small structs, and store neighbouring pointers, through vector registers. */
static size_t vector_transfers(const struct insn *insn, const ZydisDecodedInstruction *decoded,
			       const ZydisDecodedOperand *operands, struct transfer transfers[2])
{
	/* The forms that begin with a V name their first source apart from the destination. */
	int extra = decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
		    decoded->operand_count_visible > 2;
	uint8_t to = vector_end_of(&operands[0], insn);
	uint8_t kept = vector_end_of(&operands[extra], insn);
	uint8_t from = vector_end_of(&operands[1 + extra], insn);

	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_MOVUPS:
	case ZYDIS_MNEMONIC_MOVAPS:
	case ZYDIS_MNEMONIC_MOVDQU:
	case ZYDIS_MNEMONIC_MOVDQA:
	case ZYDIS_MNEMONIC_VMOVUPS:
	case ZYDIS_MNEMONIC_VMOVAPS:
	case ZYDIS_MNEMONIC_VMOVDQU:
	case ZYDIS_MNEMONIC_VMOVDQA:
		return both_words(transfers, to, from, second_word(from));
	case ZYDIS_MNEMONIC_MOVQ:
	case ZYDIS_MNEMONIC_VMOVQ:
		return to == END_MEMORY ? one_word(transfers, to, from, END_NONE)
					: both_words(transfers, to, from, END_NONE);
	case ZYDIS_MNEMONIC_MOVHPS:
	case ZYDIS_MNEMONIC_VMOVHPS:
		return to == END_MEMORY ? one_word(transfers, to, second_word(from), END_NONE)
					: both_words(transfers, to, kept, from);
	case ZYDIS_MNEMONIC_PUNPCKLQDQ:
	case ZYDIS_MNEMONIC_MOVLHPS:
	case ZYDIS_MNEMONIC_PINSRQ:
	case ZYDIS_MNEMONIC_VPUNPCKLQDQ:
	case ZYDIS_MNEMONIC_VMOVLHPS:
	case ZYDIS_MNEMONIC_VPINSRQ:
		return both_words(transfers, to, kept, from);
	case ZYDIS_MNEMONIC_MOVHLPS:
		return one_word(transfers, to, second_word(from), END_NONE);
	default:
		if (!(operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			return 0;
		return to == END_MEMORY ? one_word(transfers, to, END_NONE, END_NONE)
					: both_words(transfers, to, END_NONE, END_NONE);
	}
}

/* For the instructions that struct insn does not tell apart. */
static size_t other_transfers(const struct insn *insn, const uint8_t *bytes,
			      struct transfer transfers[2])
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(
		    ZydisDecoderDecodeFull(&decoder, bytes, insn->size, &decoded, operands)) ||
	    decoded.operand_count_visible < 2)
		return 0;
	if (decoded.meta.category == ZYDIS_CATEGORY_CMOV)
		return one_word(transfers, end_of(insn->to), end_of(insn->from), end_of(insn->to));
	return vector_transfers(insn, &decoded, operands, transfers);
}

size_t insn_transfers(const struct insn *insn, const uint8_t *bytes, struct transfer transfers[2])
{
	uint8_t to = end_of(insn->to), from = end_of(insn->from);

	if (insn->flow != FLOW_NEXT)
		return 0;
	switch (insn->op) {
	case INSN_MOVE:
	case INSN_COMPARE_SWAP:
		return one_word(transfers, to, from, END_NONE);
	case INSN_LEA:
		return one_word(transfers, to, insn->base < REG_COUNT ? insn->base : END_NONE,
				insn->scale == 1 ? insn->index : END_NONE);
	case INSN_ADD:
		return to < REG_COUNT
			       ? one_word(transfers, to, to, from < REG_COUNT ? from : END_NONE)
			       : 0;
	/* These move a pointer within its object, or tag it. Two pointers give a distance. */
	case INSN_SUBTRACT:
	case INSN_AND:
	case INSN_OR:
		return to < REG_COUNT && insn->from.kind == PLACE_IMMEDIATE
			       ? one_word(transfers, to, to, END_NONE)
			       : 0;
	case INSN_EXCHANGE:
		transfers[1] = (struct transfer){ from, to, END_NONE };
		return from == END_NONE ? 0 : 2 * one_word(transfers, to, from, END_NONE);
	case INSN_PUSH:
		return one_word(transfers, END_PUSHED, to, END_NONE);
	case INSN_OTHER:
		return other_transfers(insn, bytes, transfers);
	default:
		return 0;
	}
}

unsigned insn_zero_tested(const struct insn *insn)
{
	bool is_test = insn->op == INSN_TEST && end_of(insn->left) == end_of(insn->from);
	bool is_comparison =
		insn->op == INSN_COMPARE && insn->from.kind == PLACE_IMMEDIATE && !insn->immediate;

	return is_test || is_comparison ? end_of(insn->left) : END_NONE;
}

/* A jump leaves the return address of its own function on top. */
int32_t call_argument_offset(const struct insn *call)
{
	return call->flow == FLOW_CALL ? 0 : WORD_SIZE;
}
