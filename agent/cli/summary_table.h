/* summary_table.h: a tally, for people. */
#ifndef CLI_SUMMARY_TABLE_H
#define CLI_SUMMARY_TABLE_H

#include "base/buffer.h"
#include "feed/tally.h"

void summary_table_write(const struct tally *tally, const struct catalog *catalog,
                         struct buffer *out);

#endif
