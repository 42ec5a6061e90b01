/* Asking steps for their owner and state. */
#pragma once

#include "slurm/steps.h"

/* Puts the question to every step marked `asked`, all at once. A step that does not answer in time is JOB_SILENT. */
int steps_ask(const char *spool, struct steps *steps, uid_t uid, struct deadline deadline);
