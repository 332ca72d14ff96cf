/* json_lines.h: log records as lines of JSON. */
#ifndef EXPORTERS_FILE_JSON_LINES_H
#define EXPORTERS_FILE_JSON_LINES_H

#include "aggregate/log_batch.h"
#include "base/buffer.h"

/* Appends one line for a record of a batch. `host` may be "". */
void json_lines_append(struct buffer *out, const struct log_record *record, const char *host);

#endif
