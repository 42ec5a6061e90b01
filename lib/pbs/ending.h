/*
 * How far a job has really come. Once its script has ended, a mom does not write the file again until the epilogue is
 * over, and on a sister not until the output has been copied too.
 */
#pragma once

#include "pbs/jobfile.h"

/* As job_file_stage() and job_file_state(), with what else the node shows. */
enum run_stage job_stage_now(const struct job_file *file);
enum job_state job_state_now(const struct job_file *file);

/* For our hook: notes that a sister's mom has been told to kill the job. It does nothing on the primary. */
int ending_note(const struct job *job, struct error *error);

/* Removes the notes of all jobs but these. */
void endings_keep(const struct jobs *jobs);
