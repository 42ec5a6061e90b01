/* Locks between our own processes. */
#pragma once

#include <sys/types.h>

#include "base/deadline.h"

/* Locks one byte of a file that only its maker can open, until the returned descriptor is closed. */
int file_lock(const char *path, off_t byte, struct deadline deadline);
