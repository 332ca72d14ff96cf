/* report.h: runs the packs on traces for the page of `report`. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "feed/feed.h"
#include "setup/setup.h"

/* Reads the feed to its end, and appends the JSON members "host", "activity", "packs", "metrics"
 * and "spans". It changes the metrics of `setup` so that they keep more detail. */
bool report_measure(struct setup *setup, struct feed *feed, const char *first_path,
                    struct buffer *out, struct error *err);

#endif
