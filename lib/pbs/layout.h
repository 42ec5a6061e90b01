/* Where PBS's own cgroups hook puts a job, below each hierarchy's top. */
#pragma once

#include "base/error.h"
#include "base/list.h"

/* The paths to try: those of the site's comma-separated templates, then those of OpenPBS's releases. */
int layout_paths(const char *templates, const char *job_id, struct strings *ret, struct error *error);
