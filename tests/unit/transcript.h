/* A PAM conversation that notes what modules say, with a blank after each message. */
#pragma once

#include <security/pam_appl.h>
#include <stdlib.h>

#include "base/text.h"

struct transcript {
	char *text;
	size_t size;
};

static inline int transcript_add(int count, const struct pam_message **messages, struct pam_response **responses,
				 void *context)
{
	struct transcript *transcript = context;

	for (int i = 0; i < count; i++)
		(void)text_append(transcript->text, transcript->size, "%s ", messages[i]->msg);
	*responses = calloc((size_t)count, sizeof(**responses));
	return PAM_SUCCESS;
}
