/* format.h: the formats of a page, and the choice among them. */
#ifndef EXPORTERS_PROMETHEUS_FORMAT_H
#define EXPORTERS_PROMETHEUS_FORMAT_H

#include "aggregate/snapshot.h"
#include "base/buffer.h"

struct prometheus_format {
    const char *content_type;
    void (*write)(const struct snapshot *snapshot, struct buffer *out);
    const char *ending; /* What follows the last snapshot of a page. */
};

/* The one that an Accept header prefers, or else the text format. */
const struct prometheus_format *prometheus_format_choose(const char *accept);

#endif
