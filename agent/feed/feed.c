#include "feed/feed.h"

#include <inttypes.h>
#include <uv.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "etl/companion.h"
#include "etl/etl_source.h"

enum { MAX_DAMAGE_MESSAGES = 20, BAR_WIDTH = 40, QUIET_MS = 300, REDRAW_MS = 100 };

struct path_list {
    struct arena arena;
    const char **paths;
    size_t count;
};

static bool add_companion(struct path_list *list, const char *path, enum companion kind)
{
    struct buffer found = {0};
    bool ok = companion_find(path, kind, &found);
    bool is_new = ok && found.length > 0;
    for (size_t i = 0; is_new && i < list->count; i++) {
        is_new = !file_is_same(list->paths[i], found.data);
    }
    if (is_new) {
        log_info("also reading %s", found.data);
        list->paths[list->count] = arena_strdup(&list->arena, found.data);
        ok = list->paths[list->count++] != NULL;
    }
    buffer_deinit(&found);
    return ok;
}

static bool list_paths(struct path_list *list, const char *const *paths, size_t count)
{
    list->paths = arena_array(&list->arena, (1 + COMPANION_COUNT) * count + 1, sizeof *list->paths);
    bool ok = list->paths != NULL;
    for (; ok && list->count < count; list->count++) {
        list->paths[list->count] = paths[list->count];
    }
    for (size_t i = 0; ok && i < count && count <= ETL_SOURCE_MAX_FILES; i++) {
        ok = !file_exists(paths[i]) || (add_companion(list, paths[i], COMPANION_KERNEL) &&
                                        add_companion(list, paths[i], COMPANION_RUNDOWN));
    }
    return ok;
}

static bool start(struct feed *feed, struct source *source)
{
    *feed = (struct feed){
        .source = source,
        .shows_progress = uv_guess_handle(2) == UV_TTY,
        .next_draw_ns = uv_hrtime() + QUIET_MS * NS_PER_MS,
    };
    return source != NULL;
}

bool feed_open(struct feed *feed, const char *const *paths, size_t count, struct error *err)
{
    struct path_list list = {0};
    bool is_listed = list_paths(&list, paths, count) || error_no_memory(err);
    bool ok = start(feed, is_listed ? etl_source_open(list.paths, list.count, err) : NULL);
    arena_deinit(&list.arena);
    return ok;
}

bool feed_open_again(struct feed *feed, const struct feed *first, struct error *err)
{
    bool ok = start(feed, etl_source_open_again(first->source, err));
    feed->is_quiet = true;
    return ok;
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
        if (feed->damage_count++ < MAX_DAMAGE_MESSAGES && !feed->is_quiet) {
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
    if (feed->damage_count > MAX_DAMAGE_MESSAGES && !feed->is_quiet) {
        log_warning("%" PRIu64 " more damaged places were skipped",
                    feed->damage_count - MAX_DAMAGE_MESSAGES);
    }
    return NULL;
}

bool feed_check(const struct feed *feed, struct error *err)
{
    if (feed->has_failed) {
        *err = feed->failure;
    }
    return !feed->has_failed;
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
