#include "naming.h"

#include <errno.h>

#define LISTED_MAX 10

const struct listing *listings_find(const struct listings *jobs, const char *id)
{
	FOR_EACH(job, jobs)
		if (text_equal(job->id, id) || (*id && text_equal(job->alias, id)))
			return job;
	return NULL;
}

/* Those of one name, or all if that is NULL. */
static void append_jobs(struct error *error, const struct listings *jobs, const char *name)
{
	unsigned count = 0;

	FOR_EACH(job, jobs)
		if ((!name || text_equal(job->name, name)) && count++ < LISTED_MAX)
			(void)TEXT_APPEND(error->text, "\n  %s  %.40s", job->id, job->name);
	if (count > LISTED_MAX)
		(void)TEXT_APPEND(error->text, "\n  and %u more", count - LISTED_MAX);
}

int naming_find(const struct listings *jobs, const char *word, const struct listing **ret, struct error *error)
{
	char name[sizeof(jobs->items->name)];
	unsigned running = 0;

	*ret = listings_find(jobs, word);
	if (*ret)
		return 0;
	(void)TEXT_ESCAPE(name, word);
	FOR_EACH(job, jobs) {
		if (!*name || !text_equal(job->name, name))
			continue;
		running += job->state == JOB_RUNNING;
		if (!*ret || job->state < (*ret)->state)
			*ret = job;
	}
	if (*ret && running <= 1)
		return 0;

	if (*ret)
		error_set(error, 0, "several of your jobs are named \"%.60s\". Give the id of one:", name);
	else
		error_set(error, 0, "\"%.60s\" is none of your jobs here. You have%s", name,
			  jobs->count > 0 ? ":" : " none.");
	append_jobs(error, jobs, *ret ? name : NULL);
	return *ret ? -ENOTUNIQ : -ENOENT;
}
