#include "etl/etl_source.h"

#include "base/mem.h"
#include "base/utf.h"
#include "etl/merge.h"

enum { MAX_NAME_BYTES = 255, NAME_SUFFIX_BYTES = 24 };

struct session {
    struct lanes lanes; /* First, so that a lane's owner leads here. */
    const char *path;   /* As given. */
    uint64_t events;
    char name[MAX_NAME_BYTES + NAME_SUFFIX_BYTES];
};

struct etl_source {
    struct source source; /* First, so that it leads here. */
    struct lane *current; /* The merge's top, if it gave the last event and nothing came since. */
    const struct sieve *sieve;
    struct merge merge;
    bool merging;
    size_t lane_count;
    size_t surveyed_count;  /* Of sessions. */
    size_t started_count;   /* Of sessions whose lanes are all in the merge, or about to be. */
    struct lane *unstarted; /* The rest of the lanes of the last of those. */
    struct error failure;

    struct inputs own_inputs; /* Empty if they are another source's. */
    const struct inputs *inputs;
    const struct input_fault *unreported;
    struct etl_storage storage;
    struct session *sessions;
    struct event_clock *clocks;
    size_t clock_count;
};

static enum source_step fail_in(const struct lanes *lanes, struct error *err)
{
    error_wrap(err, "read trace %s", lanes->file.path);
    return SOURCE_STEP_FAILED;
}

/* This and the next two return SOURCE_STEP_END when their work is done, and go on from where they
 * were after SOURCE_STEP_DAMAGE. */
static enum source_step survey_files(struct etl_source *self, struct error *err)
{
    const struct input_fault *fault = self->unreported;
    if (fault != NULL) {
        self->unreported = fault->next;
        self->sessions[fault->input].lanes.file.damaged_parts++;
        error_set(err, ERROR_KIND_CORRUPT, "%s", fault->message);
        return SOURCE_STEP_DAMAGE;
    }
    for (; self->surveyed_count < self->source.session_count; self->surveyed_count++) {
        struct lanes *lanes = &self->sessions[self->surveyed_count].lanes;
        enum source_step step = lanes_survey(lanes, err);
        if (step != SOURCE_STEP_END) {
            return step == SOURCE_STEP_FAILED ? fail_in(lanes, err) : step;
        }
        self->lane_count += lanes->count;
    }
    if (self->merge.entries == NULL) {
        self->merge.entries =
            etl_storage_alloc(&self->storage, self->lane_count * sizeof(struct merge_entry), err);
    }
    return self->merge.entries != NULL ? SOURCE_STEP_END : SOURCE_STEP_FAILED;
}

static enum source_step start_lanes(struct etl_source *self, struct error *err)
{
    while (self->unstarted != NULL || self->started_count < self->source.session_count) {
        struct lane *lane = self->unstarted;
        if (lane == NULL) {
            self->unstarted = self->sessions[self->started_count++].lanes.newest;
            continue;
        }
        enum source_step step = lane_advance(lane, err);
        if (step == SOURCE_STEP_EVENT) {
            merge_add(&self->merge, lane);
        } else if (step != SOURCE_STEP_END) {
            return step == SOURCE_STEP_FAILED ? fail_in(lane->owner, err) : step;
        }
        self->unstarted = lane->older;
    }
    self->merging = true;
    return SOURCE_STEP_END;
}

static enum source_step advance_top(struct etl_source *self, struct error *err)
{
    if (self->merge.count == 0) {
        return SOURCE_STEP_END;
    }
    struct lane *lane = self->merge.entries[0].lane;
    enum source_step step = lane_advance(lane, err);
    if (step == SOURCE_STEP_EVENT) {
        merge_settle_top(&self->merge, merge_key(&self->merge, lane));
    } else if (step == SOURCE_STEP_END) {
        merge_remove_top(&self->merge);
    } else {
        return step == SOURCE_STEP_FAILED ? fail_in(lane->owner, err) : step;
    }
    return SOURCE_STEP_END;
}

static inline enum source_step hand_out(struct lane *lane, const struct event **event)
{
    ((struct session *)lane->owner)->events++;
    *event = &lane->reader.record.event;
    return SOURCE_STEP_EVENT;
}

NOT_INLINED static enum source_step next_slowly(struct etl_source *self, const struct event **event,
                                                struct error *err)
{
    self->current = NULL;
    if (self->failure.kind != ERROR_KIND_NONE) {
        *err = self->failure;
        return SOURCE_STEP_FAILED;
    }
    enum source_step step = self->merging ? advance_top(self, err) : survey_files(self, err);
    if (step == SOURCE_STEP_END && !self->merging) {
        step = start_lanes(self, err);
    }
    if (step == SOURCE_STEP_FAILED) {
        self->failure = *err;
    }
    if (step != SOURCE_STEP_END || self->merge.count == 0) {
        return step;
    }
    self->current = self->merge.entries[0].lane;
    return hand_out(self->current, event);
}

static inline enum source_step next(struct source *source, const struct event **event,
                                    struct error *err)
{
    struct etl_source *self = (struct etl_source *)source;
    struct lane *lane = self->current;
    if (lane == NULL || !buffer_reader_try(&lane->reader)) {
        return next_slowly(self, event, err);
    }
    int64_t key = merge_key(&self->merge, lane);
    if (key >= self->merge.runner_up) {
        merge_settle_top(&self->merge, key);
        lane = self->current = self->merge.entries[0].lane;
    }
    return hand_out(lane, event);
}

/* What is skimmed here is never parsed in full, nor merged. */
static enum source_step next_sifted(struct source *source, const struct event **event,
                                    struct error *err)
{
    struct etl_source *self = (struct etl_source *)source;
    struct lane *lane = self->current;
    if (lane != NULL) {
        buffer_reader_skim(&lane->reader, self->sieve, &((struct session *)lane->owner)->events);
    }
    return next(source, event, err);
}

void etl_source_sift(struct source *source, const struct sieve *sieve)
{
    ((struct etl_source *)source)->sieve = sieve;
    source->next = next_sifted;
}

static void read_stats(const struct source *source, size_t index, struct session_stats *stats)
{
    const struct session *session = &((const struct etl_source *)source)->sessions[index];
    const struct etl_file *file = &session->lanes.file;
    *stats = (struct session_stats){
        .name = session->name,
        .up = true,
        .buffers = file->header.start_buffers,
        .events_lost = file->header.events_lost,
        .buffers_written = file->header.buffers_written,
        .log_buffers_lost = file->header.buffers_lost,
        .events = session->events,
        .damaged_parts = file->damaged_parts,
        .skipped_bytes = file->skipped_bytes,
    };
}

static double progress(const struct source *source)
{
    const struct etl_source *self = (const struct etl_source *)source;
    if (self->merging && self->merge.count == 0) {
        return 1;
    }
    double done = 0;
    double total = 0;
    for (size_t i = 0; i < source->session_count; i++) {
        done += (double)self->sessions[i].lanes.bytes_started;
        total += (double)self->sessions[i].lanes.file.file.size;
    }
    return done < total ? done / total : 1;
}

static void close_source(struct source *source)
{
    struct etl_source *self = (struct etl_source *)source;
    for (size_t i = 0; i < source->session_count; i++) {
        lanes_deinit(&self->sessions[i].lanes);
    }
    mem_free(self->merge.entries);
    mem_free(self->storage.compressed.bytes);
    mem_free(self->sessions);
    mem_free(self->clocks);
    inputs_deinit(&self->own_inputs);
    mem_free(self);
}

static bool name_is_taken(const struct session *sessions, size_t index)
{
    for (size_t i = 0; i < index; i++) {
        if (strcmp(sessions[i].name, sessions[index].name) == 0) {
            return true;
        }
    }
    return false;
}

static void name_session(struct session *sessions, size_t index, const char *base)
{
    char *name = sessions[index].name;
    size_t length = utf8_repair(name, MAX_NAME_BYTES, (const uint8_t *)base, strlen(base));
    for (size_t copy = 2; name_is_taken(sessions, index); copy++) {
        (void)snprintf(name + length, NAME_SUFFIX_BYTES, "#%zu", copy);
    }
}

/* Of the files that share a clock, the one that started first ties it to UTC. */
static void assign_clock(struct etl_source *self, size_t index)
{
    struct lanes *lanes = &self->sessions[index].lanes;
    const struct logfile_header *header = &lanes->file.header;
    for (size_t i = 0; i < index; i++) {
        const struct lanes *earlier = &self->sessions[i].lanes;
        if (logfile_header_shares_clock(&earlier->file.header, header)) {
            struct event_clock *shared = &self->clocks[earlier->clock - self->clocks];
            if (header->clock.origin_stamp < shared->origin_stamp) {
                *shared = header->clock;
            }
            lanes->clock = shared;
            return;
        }
    }
    self->clocks[self->clock_count] = header->clock;
    lanes->clock = &self->clocks[self->clock_count++];
}

static bool check_not_repeated(const struct session *sessions, size_t index, struct error *err)
{
    const struct etl_file *file = &sessions[index].lanes.file;
    for (size_t i = 0; i < index; i++) {
        const struct etl_file *earlier = &sessions[i].lanes.file;
        if (earlier->header.stamp == file->header.stamp &&
            sessions[i].path != sessions[index].path &&
            file_is_same(sessions[i].path, sessions[index].path)) {
            return error_set(err, ERROR_KIND_USAGE,
                             "it is the same file as %s, and its events would count twice",
                             earlier->path);
        }
    }
    return true;
}

static bool add_session(struct etl_source *self, const struct input *input, struct error *err)
{
    size_t index = self->source.session_count++;
    struct lanes *lanes = &self->sessions[index].lanes;
    lanes->storage = &self->storage;
    lanes->session = (uint16_t)index;
    self->sessions[index].path = input->path;
    self->storage.file_bytes += input->file.size;
    if (!etl_file_init(&lanes->file, input, err) ||
        !check_not_repeated(self->sessions, index, err)) {
        return error_wrap(err, "open trace %s", input->label);
    }
    name_session(self->sessions, index, input->name);
    assign_clock(self, index);
    return true;
}

static struct etl_source *create(struct error *err)
{
    struct etl_source *self = mem_zalloc(sizeof *self);
    if (self == NULL) {
        error_no_memory(err);
        return NULL;
    }
    self->source = (struct source){
        .next = next, .read_stats = read_stats, .progress = progress, .close = close_source};
    return self;
}

/* Releases `self` on failure. */
static struct source *start(struct etl_source *self, const struct inputs *inputs, struct error *err)
{
    self->inputs = inputs;
    self->unreported = inputs->first_fault;
    self->clocks = mem_calloc(inputs->count, sizeof *self->clocks);
    self->sessions = etl_storage_alloc(&self->storage, inputs->count * sizeof *self->sessions, err);
    bool ok = self->clocks != NULL && self->sessions != NULL;
    if (!ok) {
        error_no_memory(err);
    }
    for (const struct input *input = inputs->first; ok && input != NULL; input = input->next) {
        ok = add_session(self, input, err);
    }
    if (!ok) {
        close_source(&self->source);
        return NULL;
    }
    self->merge.by_time = self->clock_count > 1;
    return &self->source;
}

struct source *etl_source_open(const char *const *paths, size_t count, struct error *err)
{
    if (count == 0 || count > ETL_SOURCE_MAX_FILES) {
        error_set(err, ERROR_KIND_USAGE, "give from 1 to %d trace files, not %zu",
                  ETL_SOURCE_MAX_FILES, count);
        return NULL;
    }
    struct etl_source *self = create(err);
    if (self == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        if (!inputs_add(&self->own_inputs, paths[i], err)) {
            error_wrap(err, "open trace %s", paths[i]);
            close_source(&self->source);
            return NULL;
        }
    }
    return start(self, &self->own_inputs, err);
}

struct source *etl_source_open_again(const struct source *first, struct error *err)
{
    struct etl_source *self = create(err);
    return self == NULL ? NULL : start(self, ((const struct etl_source *)first)->inputs, err);
}
