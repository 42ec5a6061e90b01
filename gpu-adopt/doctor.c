/* gpu-adopt doctor: its options, and the three forms of its report. The checks are in lib/doctor. */
#include "doctor/doctor.h"

#include <errno.h>
#include <getopt.h>
#include <pwd.h>
#include <string.h>

#include "base/cleanup.h"
#include "command.h"
#include "output.h"

#define WIDTH 100
#define INDENT "         "

static const char help[] =
	"Usage: gpu-adopt doctor [--json | --brief] [--root DIR] [--node NAME] [--service NAME] [--user NAME]\n"
	"\n"
	"Says whether SSH logins here are confined to their jobs. For each problem it gives the cause, the\n"
	"file and line, and a command that mends it. It changes nothing. Exits with 1 if it finds a fault.\n"
	"\n"
	"  --json          Print the findings as JSON\n"
	"  --brief         Print a line for each problem, or \"ok\", alike on all nodes that are alike\n"
	"  --root DIR      Read the files of an image, and nothing live\n"
	"  --node NAME     The node's name in slurm.conf\n"
	"  --service NAME  The PAM service, if it is not that of the system's sshd\n"
	"  --user NAME     Also open a real session for that user, and report its job and GPUs\n"
	"\n"
	"Examples:\n"
	"  gpu-adopt doctor --user alice\n"
	"  clush -b -w 'gpu[001-100]' gpu-adopt doctor --brief\n"
	"  gpu-adopt doctor --root /srv/images/compute --node gpu001\n";

static const char *const levels[] = {[LEVEL_OK] = "ok", [LEVEL_WARNING] = "warning", [LEVEL_FAULT] = "fault"};

static void print_json(const struct findings *findings)
{
	CLEANUP(json_free) json_object *report = json_object_new_object();
	json_object *rows = json_add_array(report, "findings"), *unchecked = json_add_array(report, "unchecked");

	FOR_EACH(finding, findings) {
		json_object *row = json_append_object(rows);

		json_set_text(row, "id", finding->id);
		json_set_text(row, "level", levels[finding->level]);
		json_set_text(row, "file", finding->file);
		json_object_object_add(row, "line", finding->line ? json_object_new_int64(finding->line) : NULL);
		json_set_text(row, "message", finding->message);
		json_set_text(row, "advice", finding->advice);
		json_set_text(row, "fix", finding->fix);
	}
	FOR_EACH(text, &findings->unchecked)
		json_object_array_add(unchecked, json_object_new_string(*text));
	json_print(report);
}

static void print_place(const struct finding *finding)
{
	char escaped[2 * PATH_SIZE];

	if (*finding->file)
		printf("  %s", TEXT_ESCAPE(escaped, finding->file));
	if (finding->line)
		printf(":%u", finding->line);
	putchar('\n');
}

/* No message, since those name jobs and nodes, and each id only once. */
static void print_brief(const struct findings *findings, bool lacks_root)
{
	CLEANUP(strings_free) struct strings seen = {0};

	for (enum level level = LEVEL_FAULT; level > LEVEL_OK; level--) {
		FOR_EACH(finding, findings) {
			if (finding->level != level || strings_contain(&seen, finding->id))
				continue;
			(void)strings_add(&seen, finding->id);
			printf("%s %s", levels[level], finding->id);
			print_place(finding);
		}
	}
	if (seen.count == 0)
		puts(lacks_root ? "ok, as far as can be seen without root" : "ok");
}

/* Goes on from `column`, and breaks lines at blanks. */
static void print_wrapped(const char *text, size_t column)
{
	for (const char *gap = ""; *text; gap = " ") {
		size_t length = strcspn(text, " ");

		if (*gap && column + 1 + length > WIDTH) {
			gap = "\n" INDENT;
			column = strlen(INDENT) - 1;
		}
		printf("%s%.*s", gap, (int)length, text);
		column += length + (*gap != '\0');
		text += length + strspn(text + length, " ");
	}
	putchar('\n');
}

static void print_label(const char *label, const char *colour)
{
	const char *terminal = getenv("TERM"), *unwanted = getenv("NO_COLOR");

	if (isatty(STDOUT_FILENO) && !(unwanted && *unwanted) && !(terminal && text_equal(terminal, "dumb")))
		printf("\033[%sm%-8s\033[0m ", colour, label);
	else
		printf("%-8s ", label);
}

static void print_finding(const struct finding *finding)
{
	static const char *const colours[] = {[LEVEL_OK] = "32", [LEVEL_WARNING] = "1;33", [LEVEL_FAULT] = "1;31"};
	const bool is_plain = finding->level == LEVEL_OK && !*finding->fix;

	print_label(finding->level == LEVEL_OK && !is_plain ? "tip" : levels[finding->level], colours[finding->level]);
	if (!is_plain) {
		(void)fputs(finding->id, stdout);
		print_place(finding);
		(void)fputs(INDENT, stdout);
	}
	print_wrapped(finding->message, strlen(INDENT));
	if (*finding->advice) {
		(void)fputs(INDENT, stdout);
		print_wrapped(finding->advice, strlen(INDENT));
	}
	if (*finding->fix)
		printf(INDENT "Fix: %s\n", finding->fix);
}

static void print_checklist(const struct findings *findings)
{
	const size_t faults = findings_count(findings, LEVEL_FAULT), warnings = findings_count(findings, LEVEL_WARNING);
	char skipped[4096] = "";

	FOR_EACH(finding, findings)
		print_finding(finding);
	FOR_EACH(text, &findings->unchecked)
		(void)TEXT_APPEND(skipped, "%s%s", *skipped ? "; " : "Not checked: ", *text);
	if (*skipped) {
		print_label("skipped", "2");
		print_wrapped(skipped, strlen(INDENT));
	}
	if (faults + warnings == 0)
		printf("\nNo fault and no warning%s.\n", findings->unchecked.count ? " in what could be checked" : "");
	else
		printf("\n%zu fault%s, %zu warning%s. Run one fix at a time, as root, and then doctor again.\n", faults,
		       faults == 1 ? "" : "s", warnings, warnings == 1 ? "" : "s");
}

static int check_options(const struct doctor_options *options, struct error *error)
{
	char name[256];

	if (*options->root && !file_exists(options->root))
		return error_system(error, errno, "%s", options->root);
	if (options->user && geteuid() != 0)
		return error_set(error, EPERM, "only root can open a session for --user; try sudo");
	if (options->user && !getpwnam(options->user))
		return error_set(error, ENOENT, "there is no user \"%s\"", TEXT_ESCAPE(name, options->user));
	return 0;
}

int command_doctor(int argc, char *argv[])
{
	static const struct option known[] = {
		{"json", no_argument, NULL, 'j'},          {"brief", no_argument, NULL, 'b'},
		{"root", required_argument, NULL, 'r'},    {"node", required_argument, NULL, 'n'},
		{"service", required_argument, NULL, 's'}, {"user", required_argument, NULL, 'u'},
		{"help", no_argument, NULL, 'h'},          {0},
	};
	CLEANUP(doctor_free) struct doctor doctor = {.options.root = ""};
	struct doctor_options *options = &doctor.options;
	struct error error;
	int form = 0;

	for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
		const bool is_form = option == 'j' || option == 'b';

		/* An empty value is a script's unset variable, and must not mean this machine. */
		if (option == 'h' || option == '?' || (is_form ? form != 0 : !*optarg))
			return command_help(option, help);
		if (option == 'r') {
			options->root = command_root(optarg);
		} else if (option == 'n') {
			options->node = optarg;
		} else if (option == 's') {
			options->service = optarg;
		} else if (option == 'u') {
			options->user = optarg;
		} else {
			form = option;
		}
	}
	if (optind < argc || (options->user && *options->root))
		return command_help('?', help);
	if (check_options(options, &error) < 0)
		return command_fail(&error);

	doctor_examine(&doctor);
	if (doctor.findings.incomplete) {
		error_system(&error, ENOMEM, "cannot finish the report");
		return command_fail(&error);
	}
	if (form == 'j')
		print_json(&doctor.findings);
	else if (form == 'b')
		print_brief(&doctor.findings, doctor.live && geteuid() != 0);
	else
		print_checklist(&doctor.findings);
	return findings_count(&doctor.findings, LEVEL_FAULT) > 0 ? EXIT_FAULT : EXIT_FINE;
}
