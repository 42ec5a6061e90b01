/* Making a job fit for logins, once. It needs libbpf, so it runs in a helper and never in sshd. */
#pragma once

#include "login/record.h"

/* Chooses the logins' cgroups, puts the device filter on them and leaves the record. */
int prepare_job(const struct scheduler *scheduler, const struct job *job, struct deadline deadline,
		struct error *error);
