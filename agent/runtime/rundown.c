#include "runtime/rundown.h"

#include "etl/companion.h"
#include "etl/etl_source.h"

void rundown_prime(struct engine *engine, const char *path, const struct event *first)
{
    struct buffer found = {0};
    struct error ignored;
    struct source *source = NULL;
    if (first != NULL && companion_find(path, COMPANION_RUNDOWN, &found) && found.length > 0) {
        source = etl_source_open(&(const char *){found.data}, 1, &ignored);
    }
    for (enum source_step step = SOURCE_STEP_EVENT;
         source != NULL && (step == SOURCE_STEP_EVENT || step == SOURCE_STEP_DAMAGE);) {
        const struct event *event = NULL;
        step = source->next(source, &event, &ignored);
        if (step == SOURCE_STEP_EVENT) {
            struct event earlier = *event;
            earlier.clock = first->clock;
            earlier.stamp = first->stamp;
            engine_prime(engine, &earlier);
        }
    }
    if (source != NULL) {
        source->close(source);
    }
    buffer_deinit(&found);
}
