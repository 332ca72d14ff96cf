#include "dump/filter.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "dump/utc.h"

void filter_init(struct filter *filter)
{
    memset(filter, 0, sizeof *filter);
    process_choice_init(&filter->processes);
}

void filter_deinit(struct filter *filter)
{
    process_choice_deinit(&filter->processes);
}

bool filter_add_provider(struct filter *filter, const char *text, struct error *err)
{
    if (filter->provider_count == FILTER_MAX_VALUES) {
        return error_set(err, ERROR_KIND_USAGE, "at most %d can be given", FILTER_MAX_VALUES);
    }
    struct filter_provider *provider = &filter->providers[filter->provider_count++];
    provider->text = text;
    if (!guid_parse(text, &provider->guid)) {
        provider->guid = catalog_guid_from_name(text);
    }
    return true;
}

static const char *scan_id(const char *text, uint32_t *id)
{
    struct value value;
    const char *end = quantity_scan(text + strspn(text, " "), &value);
    if (end == NULL || value.type != VALUE_INT || value.u > UINT16_MAX) {
        return NULL;
    }
    *id = (uint32_t)value.u;
    return end + strspn(end, " ");
}

bool filter_add_ids(struct filter *filter, const char *text, struct error *err)
{
    filter->has_ids = true;
    for (const char *at = text;; at++) {
        uint32_t first = 0;
        at = scan_id(at, &first);
        uint32_t last = first;
        if (at != NULL && *at == '-') {
            at = scan_id(at + 1, &last);
        }
        if (at == NULL || last < first || (*at != ',' && *at != '\0')) {
            return error_set(err, ERROR_KIND_USAGE,
                             "'%.80s' is not a list of ids up to 65535, such as 1,2,10-12", text);
        }
        for (uint32_t id = first; id <= last; id++) {
            id_set_add(&filter->ids, (uint16_t)id);
        }
        if (*at == '\0') {
            return true;
        }
    }
}

bool filter_add_process(struct filter *filter, const char *text, struct error *err)
{
    return process_choice_add(&filter->processes, text, err);
}

static bool parse_time(struct filter_time *time, const char *text, struct error *err)
{
    struct value value;
    time->text = text;
    time->is_offset = quantity_parse(text, &value) && value.type == VALUE_DUR && value.i >= 0;
    if (time->is_offset) {
        time->ns = value.i;
        return true;
    }
    return utc_parse(text, &time->ns) ||
           error_set(err, ERROR_KIND_USAGE,
                     "'%.80s' is neither a UTC time, such as 2024-01-31T22:07:27.5Z, nor an offset "
                     "from the start, such as 5s",
                     text);
}

bool filter_set_from(struct filter *filter, const char *text, struct error *err)
{
    return parse_time(&filter->from, text, err);
}

bool filter_set_until(struct filter *filter, const char *text, struct error *err)
{
    const struct filter_time *from = &filter->from;
    if (!parse_time(&filter->until, text, err)) {
        return false;
    }
    if (from->text != NULL && from->is_offset == filter->until.is_offset &&
        filter->until.ns < from->ns) {
        return error_set(err, ERROR_KIND_USAGE, "%.80s is before --from %.80s", text, from->text);
    }
    return true;
}

static int64_t resolve(const struct filter *filter, const struct filter_time *time)
{
    return time->is_offset ? timestamp_add(filter->first_ns, time->ns) : time->ns;
}

static bool is_in_time(struct filter *filter, const struct event *event)
{
    filter->last_ns = event_time(event);
    if (filter->events++ == 0) {
        filter->first_ns = filter->last_ns;
    }
    return (filter->from.text == NULL || filter->last_ns >= resolve(filter, &filter->from)) &&
           (filter->until.text == NULL || filter->last_ns <= resolve(filter, &filter->until));
}

static uint64_t match_providers(const struct filter *filter, const struct record *record)
{
    uint64_t matches = 0;
    for (size_t i = 0; i < filter->provider_count; i++) {
        const struct filter_provider *provider = &filter->providers[i];
        if (guid_equal(&provider->guid, record->event->provider) ||
            (record->provider != NULL && text_glob(record->provider, strlen(record->provider),
                                                   provider->text, strlen(provider->text)))) {
            matches |= UINT64_C(1) << i;
        }
    }
    return matches;
}

bool filter_passes(struct filter *filter, const struct record *record)
{
    uint64_t providers = match_providers(filter, record);
    uint64_t processes = process_choice_match(&filter->processes, record->event, record->schema);
    bool has_id = !filter->has_ids || id_set_has(&filter->ids, record->event->id);
    bool in_time = is_in_time(filter, record->event);
    filter->matched_providers |= providers;
    filter->matched_processes |= processes;
    filter->matched_id |= has_id;
    filter->matched_time |= in_time;
    bool passes = has_id && in_time && (filter->provider_count == 0 || providers != 0) &&
                  (filter->processes.count == 0 || processes != 0);
    filter->passed += passes;
    return passes;
}

static void offer_provider(void *context, const struct guid *provider, const char *name)
{
    (void)provider;
    if (name != NULL) {
        suggestion_offer(context, name);
    }
}

static void hint_at_provider(const char *text, const struct catalog *catalog)
{
    struct error hint;
    struct guid guid;
    error_set(&hint, ERROR_KIND_USAGE,
              "no event matches --provider %.200s; 'etwmeter summary' lists a trace's providers%s",
              text, strchr(text, ':') != NULL ? ", and keywords are for live sessions only" : "");
    struct suggestion nearest = suggestion_for(text);
    if (!catalog_find_provider(catalog, text, &guid) &&
        catalog_visit_providers(catalog, offer_provider, &nearest)) {
        suggestion_append(&nearest, &hint);
    }
    log_warning("%s", hint.message);
}

static bool hint_at_values(const struct filter *filter, const struct catalog *catalog)
{
    bool has_hinted = false;
    for (size_t i = 0; i < filter->provider_count; i++) {
        if ((filter->matched_providers >> i & 1) == 0) {
            hint_at_provider(filter->providers[i].text, catalog);
            has_hinted = true;
        }
    }
    for (size_t i = 0; i < filter->processes.count; i++) {
        const struct process_value *value = &filter->processes.values[i];
        if ((filter->matched_processes >> i & 1) == 0) {
            log_warning("no event matches --process %.200s%s", value->text,
                        value->is_name ? "; names are known only from process events, so try its id"
                                       : "");
            has_hinted = true;
        }
    }
    return has_hinted;
}

void filter_log_hints(const struct filter *filter, const struct catalog *catalog)
{
    char first[TIMESTAMP_TEXT_SIZE];
    char last[TIMESTAMP_TEXT_SIZE];
    if (filter->events == 0) {
        log_warning("there were no events");
        return;
    }
    bool has_hinted = hint_at_values(filter, catalog);
    if (!filter->matched_id) {
        log_warning("no event matches --id; 'etwmeter summary' lists a trace's ids");
    }
    if (!filter->matched_time) {
        log_warning("no event lies between --from and --until; the events run from %s to %s",
                    timestamp_format(filter->first_ns, first),
                    timestamp_format(filter->last_ns, last));
    }
    if (filter->passed == 0 && !has_hinted && filter->matched_id && filter->matched_time) {
        log_warning("each filter matches some of the %" PRIu64 " events, but none passes them all",
                    filter->events);
    }
    if (filter->processes.forgotten > 0) {
        log_warning("--process may have missed events: %" PRIu64
                    " processes, threads or layouts found no room",
                    filter->processes.forgotten);
    }
}
