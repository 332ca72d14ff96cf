#include "runtime/feed.h"

#include <inttypes.h>
#include <uv.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "etl/etl_source.h"

enum { MAX_DAMAGE_MESSAGES = 20, BAR_WIDTH = 40, QUIET_MS = 300, REDRAW_MS = 100 };

bool feed_open(struct feed *feed, const char *const *paths, size_t count, struct error *err)
{
    *feed = (struct feed){
        .source = etl_source_open(paths, count, err),
        .shows_progress = uv_guess_handle(2) == UV_TTY,
        .next_draw_ns = uv_hrtime() + QUIET_MS * NS_PER_MS,
    };
    return feed->source != NULL;
}

void feed_close(struct feed *feed)
{
    log_status("");
    if (feed->source != NULL) {
        feed->source->close(feed->source);
    }
}

const struct event *feed_resume(struct feed *feed, enum source_step step)
{
    const struct event *event = NULL;
    while (step == SOURCE_STEP_DAMAGE) {
        if (feed->damage_count++ < MAX_DAMAGE_MESSAGES) {
            log_warning("%s", feed->failure.message);
        }
        step = feed->source->next(feed->source, &event, &feed->failure);
    }
    if (step == SOURCE_STEP_EVENT) {
        return event;
    }
    feed->has_failed = step == SOURCE_STEP_FAILED;
    feed->shows_progress = false;
    log_status("");
    if (feed->damage_count > MAX_DAMAGE_MESSAGES) {
        log_warning("%" PRIu64 " more damaged places were skipped",
                    feed->damage_count - MAX_DAMAGE_MESSAGES);
    }
    return NULL;
}

void feed_show_progress(struct feed *feed)
{
    if (!feed->shows_progress || uv_hrtime() < feed->next_draw_ns) {
        return;
    }
    feed->next_draw_ns = uv_hrtime() + REDRAW_MS * NS_PER_MS;
    double share = feed->source->progress(feed->source);
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++) {
        bar[i] = (char)(i + 1 <= share * BAR_WIDTH ? '#' : '.');
    }
    char line[BAR_WIDTH + 32];
    (void)snprintf(line, sizeof line, "[%s] %3d%%", bar, (int)(share * 100));
    log_status(line);
}

void feed_log_losses(const struct feed *feed)
{
    for (size_t i = 0; i < feed->source->session_count; i++) {
        struct session_stats stats;
        feed->source->read_stats(feed->source, i, &stats);
        if (stats.events_lost > 0 || stats.log_buffers_lost > 0) {
            log_warning("%s: Windows lost %" PRIu64 " events and %" PRIu64
                        " buffers while recording, so totals may be low",
                        stats.name, stats.events_lost, stats.log_buffers_lost);
        }
    }
}
