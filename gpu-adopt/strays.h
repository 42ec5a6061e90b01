/* Processes that hold a GPU outside the job that owns it. */
#pragma once

#include "census.h"
#include "output.h"

/* Appends an object for each such process and file. */
void strays_list(const struct inventory *inventory, const struct census *census, json_object *rows);
