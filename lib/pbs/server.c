#include "pbs/server.h"

#include <errno.h>
#include <pwd.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/program.h"
#include "pbs/conf.h"
#include "pbs/jobfile.h"
#include "pbs/pbs.h"

#define JOB_HEADING "Job Id: "

struct entry {
	struct listing listing;
	time_t started, walltime;
};

/* A long value goes on after a newline and a tab. */
static void unfold(char *text)
{
	char *out = text;

	for (const char *in = text; *in; in++) {
		if (in[0] == '\n' && in[1] == '\t')
			in++;
		else
			*out++ = *in;
	}
	*out = '\0';
}

static time_t parse_duration(const char *text)
{
	uint64_t seconds = 0, part;

	for (int i = 0; i < 3 && text_take_number(&text, UINT32_MAX, &part) == 0; i++, text += *text == ':')
		seconds = seconds * 60 + part;
	return (time_t)seconds;
}

/* qstat is run in UTC. */
static time_t parse_time(const char *text)
{
	struct tm parts = {0};

	return strptime(text, "%a %b %d %H:%M:%S %Y", &parts) ? timegm(&parts) : 0;
}

static enum job_state parse_state(const char *letter)
{
	if (*letter == 'R')
		return JOB_RUNNING;
	if (*letter == 'S' || *letter == 'U')
		return JOB_SUSPENDED;
	return *letter && strchr("QHWT", *letter) ? JOB_STARTING : JOB_ENDING;
}

static void note_attribute(char *line, struct entry *entry)
{
	struct listing *listing = &entry->listing;
	const char *name = text_trim(strsep(&line, "="));
	char *value = line ? text_trim(line) : NULL;

	if (!value)
		return;
	if (text_equal(name, "Job_Name"))
		TEXT_ESCAPE(listing->name, value);
	else if (text_equal(name, "job_state"))
		listing->state = parse_state(value);
	else if (text_equal(name, "exec_host"))
		TEXT_ESCAPE(listing->node, strsep(&value, ":/+"));
	else if (text_equal(name, "stime"))
		entry->started = parse_time(value);
	else if (text_equal(name, "Resource_List.walltime"))
		entry->walltime = parse_duration(value);
}

static int add_entry(const struct entry *entry, struct listings *listings)
{
	if (!job_id_is_sound(entry->listing.id) || entry->listing.state == JOB_ENDING)
		return 0;
	struct listing *listing = LIST_ADD(listings);
	if (!listing)
		return -ENOMEM;
	*listing = entry->listing;
	(void)TEXT_FORMAT(listing->alias, "%.*s", (int)strcspn(listing->id, "."), listing->id);
	if (listing->state == JOB_RUNNING && entry->started > 0 && entry->walltime > 0)
		listing->ends = entry->started + entry->walltime;
	return 0;
}

int listings_parse(char *text, struct listings *ret)
{
	struct entry entry = {0};

	unfold(text);
	for (char *line; (line = text_next(&text, "\n"));) {
		if (!text_after(line, JOB_HEADING)) {
			note_attribute(line, &entry);
			continue;
		}
		if (add_entry(&entry, ret) < 0)
			return -ENOMEM;
		entry = (struct entry){.listing.state = JOB_ENDING};
		if (TEXT_COPY(entry.listing.id, text_trim(line + strlen(JOB_HEADING))) < 0)
			entry.listing.id[0] = '\0';
	}
	return add_entry(&entry, ret);
}

static int select_ids(const char *const argv[], struct deadline deadline, struct strings *ids, struct error *error)
{
	CLEANUP(free_text) char *output = NULL;
	int r = program_run(argv, NULL, deadline, &output, error);

	for (char *rest = output, *id; r == 0 && (id = text_next(&rest, "\n"));)
		if (job_id_is_sound(id) && strings_add(ids, id) < 0)
			return error_system(error, ENOMEM, "cannot list your jobs");
	return r;
}

/* qstat is given the ids, so that no text of another user's job is ever in its answer. */
int pbs_list_jobs(const struct scheduler *scheduler, struct deadline deadline, struct listings *ret,
		  struct error *error)
{
	CLEANUP(strings_free) struct strings qstat = {0};
	CLEANUP(free_text) char *output = NULL;
	struct passwd account, *found = NULL;
	char program[PATH_SIZE + 16], buffer[4096];
	struct pbs_conf conf;

	int r = pbs_conf_read(scheduler->options.root, &conf, error);
	if (r < 0)
		return r;
	if (getpwuid_r(getuid(), &account, buffer, sizeof(buffer), &found) != 0 || !found)
		return error_set(error, ENOENT, "uid %u has no name", getuid());
	(void)TEXT_FORMAT(program, "%s/bin/qstat", conf.exec);
	if (strings_add(&qstat, program) < 0 || strings_add(&qstat, "-f") < 0)
		return error_system(error, ENOMEM, "cannot list your jobs");
	const size_t options = qstat.count;

	/* An array's subjobs are listed once they have started. There may be thousands that wait. */
	(void)TEXT_FORMAT(program, "%s/bin/qselect", conf.exec);
	r = select_ids((const char *[]){program, "-u", account.pw_name, "-s", "RSU", "-T", NULL}, deadline, &qstat,
		       error);
	if (r == 0)
		r = select_ids((const char *[]){program, "-u", account.pw_name, "-s", "QHWT", NULL}, deadline, &qstat,
			       error);
	if (r < 0 || qstat.count == options)
		return r;
	if (!LIST_ADD(&qstat))
		return error_system(error, ENOMEM, "cannot list your jobs");

	/* It also fails if one of the jobs has just ended. */
	r = program_run((const char *const *)qstat.items, "TZ=UTC", deadline, &output, error);
	if (r < 0 && !(r == -EIO && output && strstr(output, JOB_HEADING)))
		return r;
	return listings_parse(output, ret) < 0 ? error_system(error, ENOMEM, "cannot list your jobs") : 0;
}

int pbs_route_to_job(const struct listing *job, struct route *ret, struct error *error)
{
	/* The node's shell reads the words again, and would take a subjob's brackets for a pattern. */
	static const char script[] = "exec ssh -T -oBatchMode=yes -- \"$0\" \"$(printf \"'%s' \" \"$@\")\"";
	const char *const words[] = {"sh", "-c", script, job->node};

	(void)TEXT_COPY(ret->address, job->node);
	for (size_t i = 0; i < LENGTH(words); i++)
		if (strings_add(&ret->command, words[i]) < 0)
			return error_system(error, ENOMEM, "cannot run ssh");
	return 0;
}
