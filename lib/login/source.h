/* Which of a user's jobs a connection comes from. */
#pragma once

#include "login/login.h"

/* Begins a line of find-source that names a job which has the source among its nodes. */
#define SOURCE_CANDIDATE "candidate "

/*
 * One of the running jobs among `jobs`, or NULL. If a doubt could not be settled, login->notice says why, and
 * *ret_candidates may hold the jobs that it is between.
 */
const struct job *source_job(struct login *login, const struct jobs *jobs, struct jobs *ret_candidates);
