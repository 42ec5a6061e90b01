/* Where the product keeps its files. config.h holds what the build chooses. */
#pragma once

#include "config.h"

/* Empty, except in the unit tests' build, which works in a scratch directory. */
#ifndef SYSTEM_ROOT
#define SYSTEM_ROOT ""
#endif

#define SETTINGS_FILE "/etc/security/gpu-adopt.conf"
#define STATE_DIR SYSTEM_ROOT "/run/gpu-adopt"
#define SYSTEMD_MARK SYSTEM_ROOT "/run/systemd/system" /* exists if systemd is the init */
#define HELPER(name) SYSTEM_ROOT HELPER_DIR "/" name
