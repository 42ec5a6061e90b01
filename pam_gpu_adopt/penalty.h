/*
 * From OpenSSH 9.8, a refusal in the account phase counts against the client's address (PerSourcePenalties). One IDE
 * that keeps retrying would shut out everyone behind the same login node. A refusal in the session phase is free.
 */
#pragma once

#include "report.h"

/* In the account phase: whether the refusal can and should be left to the session phase. */
bool penalty_defer_refusal(const struct call *call);

/* In the session phase: whether that was done. It decides nothing, since a user may be able to forge it. */
bool penalty_take_deferral(const struct call *call);
