/* Which users the rules do not apply to. */
#pragma once

#include <pwd.h>

#include "login/settings.h"

/* Root, or a system account of this machine. A low uid from a directory is neither. */
bool account_is_system(const struct passwd *account);

/* These look up groups, which can be slow. */
bool account_is_admin(const struct passwd *account, const struct settings *settings);
bool account_is_exempt(const struct passwd *account, const struct settings *settings);

/* Whether what the user runs outside their jobs belongs in the fence. NULL is a uid that cannot be looked up. */
bool account_is_fenced(const struct passwd *account, const struct settings *settings);
