/* The eBPF program and the v1 lines must decide as the rules do. Nothing is loaded into the kernel. */
#include "cgroup/filter.h"
#include "cgroup/program.h"
#include "image.h"

#define ROUNDS 300
#define MINORS 24
static const unsigned majors[] = {195, 226, 511};

/* Runs the few instructions that a device program may use, and fails on any other. */
static uint64_t interpret(const struct device_program *program, const struct bpf_cgroup_dev_ctx *context)
{
	uint64_t registers[16] = {[BPF_REG_0] = 0xbad};

	for (size_t at = 0; at < program->count; at++) {
		const struct bpf_insn *step = &program->items[at];
		uint64_t *target = &registers[step->dst_reg], value = (uint64_t)(int64_t)step->imm;
		bool jumps = false;

		assert_true(step->dst_reg != BPF_REG_1 && step->off >= 0);
		switch (step->code) {
		case BPF_LDX | BPF_MEM | BPF_W:
			assert_true(step->src_reg == BPF_REG_1 && step->off % 4 == 0 && step->off <= 8);
			*target = step->off == 0   ? context->access_type
				  : step->off == 4 ? context->major
						   : context->minor;
			break;
		case BPF_ALU64 | BPF_MOV:
			*target = value;
			break;
		case BPF_ALU64 | BPF_AND:
			*target &= value;
			break;
		case BPF_JMP | BPF_JNE:
			jumps = *target != value;
			break;
		case BPF_JMP | BPF_JLT:
			jumps = *target < value;
			break;
		case BPF_JMP | BPF_JGT:
			jumps = *target > value;
			break;
		case BPF_JMP | BPF_EXIT:
			return registers[BPF_REG_0];
		default:
			fail_msg("unknown instruction %#x", step->code);
		}
		at += jumps ? (size_t)step->off : 0;
	}
	fail_msg("the program runs past its end");
	return 0;
}

static void make_rules(unsigned seed, struct rules *rules)
{
	for (unsigned i = 0; i < seed % 12; i++) {
		unsigned state = seed * 100 + i, first = (unsigned)rand_r(&state) % (MINORS - 8);
		struct rule rule = {.block = rand_r(&state) % 4 == 0, .first_minor = first};

		rule.major = majors[(size_t)rand_r(&state) % LENGTH(majors)];
		rule.last_minor = first + (unsigned)rand_r(&state) % 8;
		rule.open = rand_r(&state) % 2;
		assert_ok(rules_add(rules, rule));
	}
}

static int note_line(const char *file, const char *line, const void *context)
{
	char *const *lines = context;

	return text_append(*lines, 1 << 14, "%s %s\n", file, line);
}

static void assert_all_agree(const struct rules *rules, const struct device_program *program, const char *lines,
			     bool block, unsigned major, unsigned minor)
{
	const struct rule *rule = rules_match(rules, block, major, minor);
	const bool open = !rule || rule->open;
	const uint32_t kind = block ? BPF_DEVCG_DEV_BLOCK : BPF_DEVCG_DEV_CHAR;
	char line[64];

	for (uint32_t access = 0; access < 8; access++)
		assert_int_equal(interpret(program, &(struct bpf_cgroup_dev_ctx){access << 16 | kind, major, minor}),
				 open);
	(void)TEXT_FORMAT(line, "devices.deny %c %u:%u rwm\n", block ? 'b' : 'c', major, minor);
	assert_int_equal(!strstr(lines, line), open);
	(void)TEXT_FORMAT(line, "devices.allow %c %u:%u rwm\n", block ? 'b' : 'c', major, minor);
	assert_int_equal(!!strstr(lines, line), rule && rule->open);
}

TEST(test_first_rule_that_covers_a_device_decides)
{
	struct rule items[] = {{false, 195, 1, 1, true}, {false, 195, 0, 2, false}};
	const struct rules rules = {items, 2};
	char text[1 << 14] = "", *lines = text;

	assert_ptr_equal(rules_match(&rules, false, 195, 1), &items[0]);
	assert_ptr_equal(rules_match(&rules, false, 195, 2), &items[1]);
	assert_null(rules_match(&rules, false, 195, 3));
	assert_null(rules_match(&rules, true, 195, 0));
	assert_ok(filter_v1_lines(&rules, note_line, &lines));
	assert_string_equal(text, "devices.allow c 195:1 rwm\ndevices.deny c 195:0 rwm\ndevices.deny c 195:2 rwm\n");
}

TEST(test_program_and_v1_lines_agree_with_random_rules)
{
	for (unsigned seed = 0; seed < ROUNDS; seed++) {
		CLEANUP(rules_free) struct rules rules = {0};
		CLEANUP(device_program_free) struct device_program program = {0};
		char text[1 << 14] = "", *lines = text;

		make_rules(seed, &rules);
		assert_ok(device_program_build(&rules, &program));
		assert_ok(filter_v1_lines(&rules, note_line, &lines));
		for (size_t i = 0; i < LENGTH(majors); i++) {
			for (unsigned minor = 0; minor < MINORS; minor++) {
				assert_all_agree(&rules, &program, text, false, majors[i], minor);
				assert_all_agree(&rules, &program, text, true, majors[i], minor);
			}
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_IMAGE(test_first_rule_that_covers_a_device_decides),
		IN_IMAGE(test_program_and_v1_lines_agree_with_random_rules),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
