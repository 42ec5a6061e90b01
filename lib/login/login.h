/* The path of a login: find the user's jobs, choose one, prepare it, move, verify, furnish. */
#pragma once

#include <pwd.h>

#include "login/record.h"
#include "login/settings.h"

/* Whichever daemon or helper hangs, the two phases together take no longer than this, nor the first than its share. */
#define LOGIN_MILLISECONDS 4600
#define EARLY_MILLISECONDS 2500

/* Why a login could not be confined. */
enum obstacle {
	OBSTACLE_NONE,
	OBSTACLE_SETUP,     /* our settings, or the PAM stack */
	OBSTACLE_SCHEDULER, /* there is none to ask */
	OBSTACLE_NO_JOB,    /* none that runs; job.state tells of the best, if job.id is set */
	OBSTACLE_SEVERAL,   /* and the settings forbid a choice */
	OBSTACLE_USE_NONE,  /* an admin has asked to stay outside */
	OBSTACLE_ENFORCEMENT,
};

/* The rule that chose the job. After WHY_ONLY, in the order in which they are tried. */
enum why {
	WHY_NONE,
	WHY_ONLY,
	WHY_CONNECT,
	WHY_SOURCE,
	WHY_USE,
	WHY_IN_USE,
	WHY_NEWEST,
};

struct login {
	const struct passwd *account;
	const struct settings *settings;
	struct deadline deadline;
	const struct connection *connection; /* NULL if the caller does not tell */
	bool is_final; /* else this is an early look, which needs no choice unless it might refuse */

	enum obstacle obstacle;
	struct scheduler scheduler;
	struct job job;
	enum why why;
	char notice[sizeof(struct error)]; /* what kept a rule from choosing */
	struct record record;
	bool is_prepared;         /* the record is the job's, and ready */
	bool is_stranded;         /* adoption failed after the move */
	struct strings variables; /* NAME=value to set, or NAME to unset */
};

/* Finds the job that the login belongs in. An error's second line, if it has one, tells the user what to do. */
int login_choose(struct login *login, struct error *error);

/* For a job that turns out not to be running, or none at all. */
int login_refuse_job(struct login *login, const struct job *job, struct error *error);

/* Reads the chosen job's record, unless that has been done, and says whether a login can go by it. */
bool login_is_prepared(struct login *login);

/* Makes the calling process part of the chosen job, and has the kernel confirm it. */
int login_adopt(struct login *login, struct error *error);

void login_free(struct login *login);
