#include "systemd/manager.h"

#include <errno.h>
#include <stdarg.h>

#include "base/cleanup.h"

void manager_begin(struct manager_call *call, const char *method)
{
	*call = (struct manager_call){.method = method};
	call->status = sd_bus_open_system(&call->bus);
	if (call->status >= 0)
		call->status = sd_bus_message_new_method_call(call->bus, &call->message, "org.freedesktop.systemd1",
							      "/org/freedesktop/systemd1",
							      "org.freedesktop.systemd1.Manager", method);
}

void manager_append(struct manager_call *call, const char *types, ...)
{
	va_list arguments;

	va_start(arguments, types);
	if (call->status >= 0)
		call->status = sd_bus_message_appendv(call->message, types, arguments);
	va_end(arguments);
}

void manager_open(struct manager_call *call, char type, const char *contents)
{
	if (call->status >= 0)
		call->status = sd_bus_message_open_container(call->message, type, contents);
}

void manager_close(struct manager_call *call, unsigned levels)
{
	while (call->status >= 0 && levels-- > 0)
		call->status = sd_bus_message_close_container(call->message);
}

int manager_send(struct manager_call *call, struct deadline deadline, struct error *error)
{
	CLEANUP(sd_bus_error_free) sd_bus_error refusal = SD_BUS_ERROR_NULL;
	int r = call->status;

	/* sd_bus_call() would wait for the bus's greeting by a longer time-out of its own. */
	while (r >= 0 && sd_bus_is_ready(call->bus) == 0 && (r = sd_bus_process(call->bus, NULL)) >= 0)
		if (r == 0)
			r = deadline_left(deadline) > 0
				    ? sd_bus_wait(call->bus, (uint64_t)deadline_left(deadline) * 1000)
				    : -ETIMEDOUT;
	if (r >= 0)
		r = sd_bus_call(call->bus, call->message, (uint64_t)deadline_left(deadline) * 1000 + 1, &refusal, NULL);
	if (r >= 0)
		return 0;
	if (refusal.message)
		return error_set(error, r, "systemd: %s: %s", call->method, refusal.message);
	return error_system(error, r, "cannot reach systemd for %s", call->method);
}

void manager_end(struct manager_call *call)
{
	sd_bus_message_unref(call->message);
	sd_bus_close(call->bus);
	sd_bus_unref(call->bus);
}

int manager_reload(struct deadline deadline, struct error *error)
{
	CLEANUP(manager_end) struct manager_call call;

	manager_begin(&call, "Reload");
	return manager_send(&call, deadline, error);
}
