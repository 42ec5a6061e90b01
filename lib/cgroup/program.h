/* Rules as an eBPF device program. It has no maps and calls no helpers, so it runs on any kernel from 4.15. */
#pragma once

#include <linux/bpf.h>

#include "cgroup/rules.h"

struct device_program {
	struct bpf_insn *items;
	size_t count;
};

int device_program_build(const struct rules *rules, struct device_program *ret);
void device_program_free(struct device_program *program);
