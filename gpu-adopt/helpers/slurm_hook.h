/* slurm-hook's parts. The Prolog leaves notes in the job's record for the TaskProlog, which runs as the user. */
#pragma once

#include "login/record.h"

#define NOTE_HELD "held "            /* then Slurm's number for the GPU, a blank, and its own file; in Slurm's order */
#define NOTE_CLOSED "closed "        /* then a file of another job's GPU */
#define NOTE_RENUMBERED "renumbered" /* Slurm numbers a step's GPUs from 0 */

int run_prolog(const char *job_id, struct error *error);
int run_task_prolog(struct error *error);
