#include "cgroup/program.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/list.h"

#define LOAD(to, field)                                                                                                \
	{                                                                                                              \
		.code = BPF_LDX | BPF_MEM | BPF_W, .dst_reg = (to), .src_reg = BPF_REG_1,                              \
		.off = offsetof(struct bpf_cgroup_dev_ctx, field)                                                      \
	}
#define SKIP_IF(reg, test, value, count)                                                                               \
	{                                                                                                              \
		.code = BPF_JMP | (test) | BPF_K, .dst_reg = (reg), .imm = (__s32)(value), .off = (count)              \
	}
#define ALU(operation, reg, value)                                                                                     \
	{                                                                                                              \
		.code = BPF_ALU64 | (operation) | BPF_K, .dst_reg = (reg), .imm = (value)                              \
	}
#define RETURN(value)                                                                                                  \
	ALU(BPF_MOV, BPF_REG_0, value),                                                                                \
	{                                                                                                              \
		.code = BPF_JMP | BPF_EXIT                                                                             \
	}

static int emit(struct device_program *program, const struct bpf_insn *instructions, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct bpf_insn *slot = LIST_ADD(program);

		if (!slot)
			return -ENOMEM;
		*slot = instructions[i];
	}
	return 0;
}

int device_program_build(const struct rules *rules, struct device_program *ret)
{
	const struct bpf_insn otherwise[] = {RETURN(1)};

	/* Each rule loads its fields anew. The verifier then carries nothing between rules, and takes linear time. */
	FOR_EACH(rule, rules) {
		const struct bpf_insn check[] = {
			LOAD(BPF_REG_2, major),
			SKIP_IF(BPF_REG_2, BPF_JNE, rule->major, 8),
			LOAD(BPF_REG_2, minor),
			SKIP_IF(BPF_REG_2, BPF_JLT, rule->first_minor, 6),
			SKIP_IF(BPF_REG_2, BPF_JGT, rule->last_minor, 5),
			LOAD(BPF_REG_2, access_type),
			ALU(BPF_AND, BPF_REG_2, 0xffff),
			SKIP_IF(BPF_REG_2, BPF_JNE, rule->block ? BPF_DEVCG_DEV_BLOCK : BPF_DEVCG_DEV_CHAR, 2),
			RETURN(rule->open),
		};

		if (emit(ret, check, LENGTH(check)) < 0)
			return -ENOMEM;
	}
	return emit(ret, otherwise, LENGTH(otherwise));
}

void device_program_free(struct device_program *program)
{
	free(program->items);
	*program = (struct device_program){0};
}
