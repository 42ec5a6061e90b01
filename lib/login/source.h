/* Which of a user's jobs a connection comes from. */
#pragma once

#include "login/login.h"

/* One of the running jobs among `jobs`, or NULL. If a doubt could not be settled, login->notice says why. */
const struct job *source_job(struct login *login, const struct jobs *jobs);
