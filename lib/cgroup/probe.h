/* Asking the kernel which device files open. access(2) runs the cgroup's device filter and never reaches a driver. */
#pragma once

#include "base/deadline.h"
#include "cgroup/cgroup.h"

/* Whether the caller may neither read nor write the file. For root, only the cgroup's denial counts. */
bool probe_is_denied(const char *path);

/* Fails unless each of the files is denied to the caller or does not exist. */
int probe_verify(const struct strings *paths, struct error *error);

/* The files among `paths` that are denied to a process in the cgroup, as found by a child that enters it. */
int probe_cgroup(const struct cgroup *cgroup, const struct strings *paths, struct deadline deadline,
		 struct strings *ret_denied, struct error *error);

/* The same for several cgroups, with a list for each in `ret_denied`. One child goes through them all. */
int probe_cgroups(const struct cgroup *cgroups, size_t count, const struct strings *paths, struct deadline deadline,
		  struct strings *ret_denied, struct error *error);
