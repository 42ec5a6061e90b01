/* Calls to systemd's manager over the system bus. Needs libsystemd. */
#pragma once

#include <systemd/sd-bus.h>

#include "base/deadline.h"
#include "base/error.h"

struct manager_call {
	sd_bus *bus;
	sd_bus_message *message; /* the caller appends the arguments */
	const char *method;
	int status; /* the first failure in making it, which manager_send() reports */
};

void manager_begin(struct manager_call *call, const char *method);
void manager_append(struct manager_call *call, const char *types, ...);

/* An array whose length is not known beforehand, or a struct or a variant around one. */
void manager_open(struct manager_call *call, char type, const char *contents);
void manager_close(struct manager_call *call, unsigned levels);

int manager_send(struct manager_call *call, struct deadline deadline, struct error *error);
void manager_end(struct manager_call *call);

int manager_reload(struct deadline deadline, struct error *error);
