#include "pages/status.h"

#include <inttypes.h>

#include "aggregate/self_metric.h"
#include "base/timestamp.h"
#include "pages/figures.h"
#include "pages/page.h"

void status_write(const struct snapshot *target, const struct snapshot *snapshot,
                  struct buffer *out)
{
    static const char *const parts[] = {"charts.css", "figures.js", "charts.js", "status.js", NULL};
    struct buffer data = {0};
    buffer_printf(&data,
                  "{\"time_ms\":%" PRId64 ",\"target\":", snapshot->time_unix_ns / NS_PER_MS);
    figures_write_metrics(target, "", &data);
    buffer_append_text(&data, ",\n\"metrics\":");
    figures_write_metrics(snapshot, SELF_METRIC_PREFIX, &data);
    buffer_append_text(&data, ",\n\"spans\":");
    figures_write_spans(snapshot, &data);
    buffer_append_char(&data, '}');
    page_write(&(struct page){.parts = parts, .may_fetch = true}, &data, out);
    buffer_deinit(&data);
}
