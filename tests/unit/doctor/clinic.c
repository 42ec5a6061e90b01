#include "clinic.h"

#include <json.h>
#include <sys/stat.h>
#include <sys/wait.h>

static const char *command_line(const char *command)
{
	return formatted("cd '%s' && export PATH=\"$PWD/stubs:${GPU_ADOPT%%/*}:$PATH\" EDITOR=editor && %s",
			 in_image(""), command);
}

void sh(const char *format, ...)
{
	CLEANUP(free_text) char *command = NULL;
	va_list arguments;

	va_start(arguments, format);
	assert_true(vasprintf(&command, format, arguments) >= 0);
	va_end(arguments);
	if (system(command_line(formatted("{ %s\n} >output 2>&1 </dev/null", command))) != 0) // NOLINT(cert-env33-c)
		fail_msg("%s\nfailed:\n%s", command, get("/output"));
}

void stub(const char *name, const char *script)
{
	const char *path = formatted("/stubs/%s", name);

	put(path, "#!/bin/sh -e\n%s\n", script);
	assert_ok(chmod(in_image(path), 0755));
}

void when_editing(const char *command)
{
	put("/edit", "%s", command);
}

int clinic_setup(void **state)
{
	if (image_setup(state) < 0)
		return -1;
	stub("editor", "sed -i \"${1#+}$(cat edit)\" \"$2\"");
	stub("chroot", "cd \"$1\"; shift; exec \"$@\"");
	when_editing("d");
	put_debian("");
	put(SSHD_CONF, "Include sshd_config.d/*.conf\nKbdInteractiveAuthentication no\nUsePAM yes\n");
	put(SLURM_CONF, "PrologFlags=Contain\nTaskPlugin=task/cgroup\nGresTypes=gpu\nNodeName=gpu[01-04] Gres=gpu:2\n");
	put(CGROUP_CONF, "ConstrainDevices=yes\n");
	put(GRES_CONF, "Name=gpu File=/dev/nvidia[0-1]\n");
	put_nvidia(1, 0, A100, NULL);
	put_nvidia(2, 1, A100, NULL);
	put("/sys/fs/cgroup/cgroup.controllers", "cpu memory\n");
	put(UNIT_DIR "/user-runtime-dir@.service.d/gpu-adopt.conf", "[Service]\n");
	put(HELPER_DIR "/slurm-query", "libslurm.so.42");
	put("/usr/lib64/libslurm.so.42", "%s", "");
	put(PLUGINS "/proctrack_cgroup.so", "%s", "");
	put(PLUGINS "/cgroup_v2.so", "%s", "");
	sh("mkdir -p ." MODULES " && cd ." MODULES
	   " && for name in permit deny unix nologin env systemd succeed_if localuser "
	   "access listfile gpu_adopt slurm_adopt slurm; do : >pam_$name.so; done");
	sh("for name in prepare-job watch-job fence-user slurm-hook; do install /dev/null ." HELPER_DIR "/$name; done");
	sh("gpu-adopt enable --root \"$PWD\"");
	return 0;
}

static void report_free(json_object **report)
{
	json_object_put(*report);
}

static const char *field(json_object *row, const char *key)
{
	json_object *value;

	assert_true(json_object_object_get_ex(row, key, &value));
	return keep(value ? json_object_get_string(value) : "");
}

/* Also holds every report to what all must keep: the exit status, and a fix for each problem. */
static json_object *examine(void)
{
	bool has_fault = false;

	sh("gpu-adopt doctor --json --root \"$PWD\" --node gpu01 >report; echo $? >status");
	json_object *report = json_tokener_parse(get("/report"));
	if (!report)
		fail_msg("no JSON: %s%s", get("/report"), get("/output"));
	json_object *rows = json_object_object_get(report, "findings");
	for (size_t i = 0; i < json_object_array_length(rows); i++) {
		json_object *row = json_object_array_get_idx(rows, i);

		has_fault |= text_equal(field(row, "level"), "fault");
		assert_true(*field(row, "fix") || text_equal(field(row, "level"), "ok"));
	}
	assert_string_equal(get("/status"), has_fault ? "1\n" : "0\n");
	assert_string_equal(get("/output"), "");
	return report;
}

const char *problems(void)
{
	CLEANUP(strings_free) struct strings ids = {0};
	CLEANUP(report_free) json_object *report = examine();
	json_object *rows = json_object_object_get(report, "findings");

	for (size_t i = 0; i < json_object_array_length(rows); i++)
		if (!text_equal(field(json_object_array_get_idx(rows, i), "level"), "ok"))
			assert_ok(strings_add(&ids, field(json_object_array_get_idx(rows, i), "id")));
	return joined(&ids);
}

const char *unchecked(void)
{
	CLEANUP(report_free) json_object *report = examine();

	return field(report, "unchecked");
}

static struct seen look_for(const char *id)
{
	CLEANUP(report_free) json_object *report = examine();
	json_object *rows = json_object_object_get(report, "findings");

	for (size_t i = 0; i < json_object_array_length(rows); i++) {
		json_object *row = json_object_array_get_idx(rows, i);
		const char *file = text_after(field(row, "file"), in_image(""));

		if (text_equal(field(row, "id"), id))
			return (struct seen){field(row, "level"),
					     formatted("%s:%s", file ? file : "", field(row, "line")),
					     field(row, "message"), field(row, "advice"), field(row, "fix")};
	}
	return (struct seen){0};
}

struct seen finding(const char *id)
{
	struct seen seen = look_for(id);

	if (!seen.level)
		fail_msg("no %s in %s", id, get("/report"));
	return seen;
}

struct seen assert_cured_at(const char *id, const char *level, const char *place)
{
	struct seen seen = finding(id);

	assert_string_equal(seen.level, level);
	if (place)
		assert_string_equal(seen.place, place);
	sh("%s", seen.fix);
	if (look_for(id).level)
		fail_msg("%s\ndid not clear %s in %s", seen.fix, id, get("/report"));
	return seen;
}
