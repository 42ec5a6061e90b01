/* The settings as the module meets them at a login, for what runs apart from logins. */
#pragma once

#include "doctor/pam_stack.h"
#include "login/settings.h"

/*
 * The settings file, and the arguments of the session line that adopts: sshd's, or else another service's.
 * If no stack has such a line, `enforce` is false. A bad value leaves its default.
 */
void pam_settings_in_force(const char *root, struct settings *ret);

/* Whether another service has such a line, and which. */
bool pam_other_service_adopts(const char *root, const char *apart_from, char ret[PATH_SIZE]);
