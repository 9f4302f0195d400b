/* Decodes x86-64 with Zydis, and reduces each instruction to the terms of insn.h. */
#include "common/machine/insn.h"

#include <Zydis/Zydis.h>

static const ZydisDecoder *decoder(void)
{
	static __thread ZydisDecoder instance;
	static __thread bool is_ready;

	if (!is_ready)
		is_ready = ZYAN_SUCCESS(ZydisDecoderInit(&instance, ZYDIS_MACHINE_MODE_LONG_64,
							 ZYDIS_STACK_WIDTH_64));
	return &instance;
}

/* The general register that holds REG, or BASE_NONE. */
static uint8_t register_of(ZydisRegister reg)
{
	static const uint8_t by_encoding[] = { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI,
					       R8,  R9,	 R10, R11, R12, R13, R14, R15 };

	if (reg >= ZYDIS_REGISTER_AL && reg < ZYDIS_REGISTER_RAX)
		reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	return reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15
		       ? by_encoding[reg - ZYDIS_REGISTER_RAX]
		       : BASE_NONE;
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_CALL:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_COND_BR:
		return decoded->raw.imm[0].is_relative ? FLOW_BRANCH : FLOW_NEXT;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return decoded->mnemonic == ZYDIS_MNEMONIC_JMP ? FLOW_JUMP : FLOW_NEXT;
	case ZYDIS_CATEGORY_RET:
		return FLOW_RETURN;
	default:
		return decoded->mnemonic == ZYDIS_MNEMONIC_UD2 ||
				       decoded->mnemonic == ZYDIS_MNEMONIC_HLT
			       ? FLOW_STOP
			       : FLOW_NEXT;
	}
}

static enum insn_op op_of(ZydisMnemonic mnemonic)
{
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
	case ZYDIS_MNEMONIC_INT3:
		return INSN_PADDING;
	case ZYDIS_MNEMONIC_ENDBR64:
		return INSN_LANDING;
	/* A thread that waits in a system call must be found in code that can be unwound. */
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_XBEGIN:
		return INSN_PINNED;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CWDE:
	case ZYDIS_MNEMONIC_CDQE:
		return INSN_MOVE;
	case ZYDIS_MNEMONIC_LEA:
		return INSN_LEA;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_INC:
		return INSN_ADD;
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_DEC:
		return INSN_SUBTRACT;
	case ZYDIS_MNEMONIC_XADD:
		return INSN_EXCHANGE_ADD;
	case ZYDIS_MNEMONIC_XCHG:
		return INSN_EXCHANGE;
	case ZYDIS_MNEMONIC_CMPXCHG:
		return INSN_COMPARE_SWAP;
	case ZYDIS_MNEMONIC_NEG:
		return INSN_NEGATE;
	case ZYDIS_MNEMONIC_CMP:
		return INSN_COMPARE;
	case ZYDIS_MNEMONIC_PUSH:
		return INSN_PUSH;
	case ZYDIS_MNEMONIC_POP:
		return INSN_POP;
	case ZYDIS_MNEMONIC_AND:
		return INSN_AND;
	case ZYDIS_MNEMONIC_OR:
		return INSN_OR;
	case ZYDIS_MNEMONIC_XOR:
		return INSN_XOR;
	case ZYDIS_MNEMONIC_TEST:
		return INSN_TEST;
	case ZYDIS_MNEMONIC_SHL:
		return INSN_SHIFT_LEFT;
	case ZYDIS_MNEMONIC_SHR:
	case ZYDIS_MNEMONIC_SAR:
		return INSN_SHIFT_RIGHT;
	default:
		return INSN_OTHER;
	}
}

static bool flow_decode(const uint8_t *bytes, size_t size, uint32_t vaddr,
			ZydisDecoderContext *context, ZydisDecodedInstruction *decoded,
			struct insn *insn)
{
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder(), context, bytes, size, decoded)))
		return false;
	*insn = (struct insn){
		.vaddr = vaddr, .size = decoded->length, .flow = flow_of(decoded), .base = BASE_NONE
	};
	if (decoded->raw.imm[0].is_relative) {
		insn->target = vaddr + decoded->length + decoded->raw.imm[0].value.s;
		insn->encoding.relative_at = decoded->raw.imm[0].offset;
		insn->encoding.relative_size = decoded->raw.imm[0].size / 8;
	}
	return true;
}

bool insn_outline(const uint8_t *bytes, size_t size, uint32_t vaddr, struct outline *outline)
{
	ZydisDecodedInstruction decoded;

	if (!flow_decode(bytes, size, vaddr, NULL, &decoded, &outline->insn))
		return false;

	bool has_memory = decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM && decoded.raw.modrm.mod != 3;
	bool is_relative = has_memory && decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE;

	outline->insn.has_memory = has_memory;
	outline->address = is_relative ? vaddr + decoded.length + decoded.raw.disp.value : 0;
	outline->is_accessed = decoded.mnemonic != ZYDIS_MNEMONIC_LEA;
	outline->displacement =
		!is_relative && decoded.raw.disp.size >= 32 ? decoded.raw.disp.value : 0;
	outline->immediate = !decoded.raw.imm[0].is_relative && decoded.raw.imm[0].size >= 32
				     ? decoded.raw.imm[0].value.u
				     : 0;
	outline->is_wide = decoded.raw.imm[0].size == 64;
	return true;
}

static enum place_kind memory_reduce(const ZydisDecodedInstruction *decoded,
				     const ZydisDecodedOperand *operand, struct insn *insn)
{
	bool is_relative = operand->mem.base == ZYDIS_REGISTER_RIP;

	if (is_relative) {
		insn->encoding.relative_at = decoded->raw.disp.offset;
		insn->encoding.relative_size = 4;
	}
	if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN ||
	    decoded->address_width != 64 || operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB ||
	    operand->mem.segment == ZYDIS_REGISTER_FS ||
	    operand->mem.segment == ZYDIS_REGISTER_GS || decoded->raw.disp.size > 32)
		return PLACE_NONE;
	insn->has_memory = true;
	insn->base = is_relative ? BASE_MODULE : register_of(operand->mem.base);
	insn->index = register_of(operand->mem.index);
	insn->scale = insn->index == BASE_NONE ? 0 : operand->mem.scale;
	insn->displacement =
		(int32_t)(operand->mem.disp.value + (is_relative ? insn->vaddr + insn->size : 0));
	if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		insn->store_width = MIN(operand->size / 8, 64);
	return PLACE_MEMORY;
}

static struct place place_reduce(const ZydisDecodedInstruction *decoded,
				 const ZydisDecodedOperand *operand, struct insn *insn)
{
	struct place place = { .width = MIN(operand->size / 8, 64) };

	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		place.kind = memory_reduce(decoded, operand, insn);
	} else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		insn->immediate = (int32_t)operand->imm.value.s;
		if (insn->immediate == operand->imm.value.s || decoded->operand_width < 64) {
			place.kind = PLACE_IMMEDIATE;
		} else if (insn->op == INSN_MOVE) {
			insn->op = INSN_MOVE_WIDE;
			insn->displacement = (int32_t)(operand->imm.value.u >> 32);
		}
	} else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		place.reg = register_of(operand->reg.value);
		if (place.reg == BASE_NONE)
			return place;
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			insn->written |= 1U << place.reg;
		if (operand->reg.value < ZYDIS_REGISTER_AH ||
		    operand->reg.value > ZYDIS_REGISTER_BH)
			place.kind = PLACE_REGISTER;
	}
	return place;
}

enum {
	MAX_SCALE_SHIFT = 13
};

/* Spells idioms as the operations that they stand for. */
static void idioms_reduce(ZydisMnemonic mnemonic, struct insn *insn)
{
	bool is_self = insn->to.kind == PLACE_REGISTER && insn->from.kind == PLACE_REGISTER &&
		       insn->to.reg == insn->from.reg;

	if (mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_DEC) {
		insn->from.kind = PLACE_IMMEDIATE;
		insn->immediate = 1;
	} else if (mnemonic == ZYDIS_MNEMONIC_XOR && is_self) {
		insn->op = INSN_MOVE;
		insn->from.kind = PLACE_IMMEDIATE;
	} else if (mnemonic == ZYDIS_MNEMONIC_OR && insn->from.kind == PLACE_IMMEDIATE &&
		   insn->immediate == -1 && insn->to.kind == PLACE_REGISTER) {
		insn->op = INSN_MOVE;
	} else if (mnemonic == ZYDIS_MNEMONIC_SHL && insn->from.kind == PLACE_IMMEDIATE &&
		   insn->to.kind == PLACE_REGISTER && insn->immediate < MAX_SCALE_SHIFT) {
		insn->op = INSN_SCALE;
		insn->from = insn->to;
		insn->immediate = 1 << insn->immediate;
	} else if (mnemonic == ZYDIS_MNEMONIC_IMUL && insn->immediate > 0) {
		insn->op = INSN_SCALE;
	} else if (mnemonic == ZYDIS_MNEMONIC_XCHG && insn->from.kind == PLACE_MEMORY) {
		struct place memory = insn->from;

		insn->from = insn->to;
		insn->to = memory;
	}
}

/* The low four bits of a jcc's or setcc's opcode are its condition. An odd one is a negation. */
static void condition_reduce(uint8_t opcode, struct insn *insn)
{
	static const uint8_t conditions[] = { CONDITION_OVERFLOW, CONDITION_BELOW,
					      CONDITION_EQUAL,	  CONDITION_BELOW_OR_EQUAL,
					      CONDITION_NEGATIVE, CONDITION_OTHER /* parity */,
					      CONDITION_LESS,	  CONDITION_LESS_OR_EQUAL };

	insn->condition = conditions[(opcode & 0x0f) / 2];
	insn->is_negated = opcode & 1;
}

/* `rep movs` and `rep stos` are what an inlined memcpy and memset may become. */
static void block_write_reduce(const ZydisDecodedInstruction *decoded, struct insn *insn)
{
	enum {
		OPCODE_MOVS = 0xa4,
		OPCODE_STOS = 0xaa
	}; /* of bytes; the next is of wider items */
	unsigned opcode = decoded->opcode & ~1U;

	if (!(decoded->attributes & ZYDIS_ATTRIB_HAS_REP) ||
	    (opcode != OPCODE_MOVS && opcode != OPCODE_STOS))
		return;
	insn->op = opcode == OPCODE_MOVS ? INSN_BLOCK_COPY : INSN_BLOCK_FILL;
	insn->base = RDI;
	insn->index = RCX;
	insn->immediate = insn->to.width;
}

bool insn_decode(const uint8_t *bytes, size_t size, uint32_t vaddr, struct insn *insn)
{
	ZydisDecoderContext context;
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

	if (!flow_decode(bytes, size, vaddr, &context, &decoded, insn))
		return false;
	insn->op = decoded.meta.category == ZYDIS_CATEGORY_SETCC ? INSN_SET_IF
								 : op_of(decoded.mnemonic);
	condition_reduce(decoded.opcode, insn);
	insn->expected = RAX;
	if (insn->op == INSN_PUSH || insn->op == INSN_POP)
		insn->stack_change = insn->op == INSN_PUSH ? -8 : 8;
	insn->writes_flags =
		decoded.cpu_flags &&
		(decoded.cpu_flags->modified | decoded.cpu_flags->undefined) & ZYDIS_CPUFLAG_ZF;
	if (insn->target || insn->flow == FLOW_RETURN ||
	    (insn->op == INSN_PADDING && !(decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE)))
		return true;
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeOperands(decoder(), &context, &decoded, operands,
						     decoded.operand_count)))
		return false;
	insn->is_locked = decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK;
	insn->extends_sign = decoded.mnemonic == ZYDIS_MNEMONIC_SAR ||
			     (insn->op == INSN_MOVE && decoded.mnemonic != ZYDIS_MNEMONIC_MOVZX);
	insn->encoding.modrm_at = decoded.raw.modrm.offset;
	for (unsigned i = 0; i < decoded.operand_count; i++) {
		struct place place = place_reduce(&decoded, &operands[i], insn);

		if (i == 0)
			insn->to = place;
		else if (i == 1)
			insn->from = place;
	}
	idioms_reduce(decoded.mnemonic, insn);
	block_write_reduce(&decoded, insn);
	insn->left = insn->to;
	return true;
}

/* A stub is `jmp [rip + slot]`, after an endbr64 if it was built for indirect branch tracking. */
uint32_t insn_stub_slot(const uint8_t *bytes, size_t size, uint32_t vaddr)
{
	struct insn insn;

	if (!insn_decode(bytes, size, vaddr, &insn))
		return 0;
	if (insn.op == INSN_LANDING &&
	    !insn_decode(bytes + insn.size, size - insn.size, vaddr + insn.size, &insn))
		return 0;
	return insn.flow == FLOW_JUMP ? insn_fixed_address(&insn) : 0;
}

struct jump_table_format jump_table_format(unsigned index)
{
	/* Position-independent code, the same in the large code model, and code at a fixed address.
	 */
	static const struct jump_table_format formats[JUMP_TABLE_FORMATS] = { { 4, true },
									      { 8, true },
									      { 8, false } };

	return formats[index];
}

bool insn_sets_return_address(const struct insn *insn)
{
	return insn->op == INSN_PUSH ||
	       (insn->store_width == sizeof(uint64_t) && insn->base == RSP && !insn->scale &&
		!insn->displacement && insn->op == INSN_MOVE);
}
