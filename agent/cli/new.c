/* new.c: the `new` command. */
#include <inttypes.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/providers_choice.h"
#include "draft/pack_text.h"
#include "etw/installed.h"
#include "setup/setup.h"

enum { DEFAULT_LIMIT = 10 };

struct job {
    const struct invocation *invocation;
    const char *path; /* NULL for standard output. */
    uint64_t limit;
    const char **traces;
    size_t trace_count;
    const char **names;
    size_t name_count;
    bool has_manifests;
    struct catalog *catalog;
    struct feed feed;
    struct tally tally;
    struct choice choice;
    struct survey survey;
};

static bool read_flags(struct job *job, struct error *err)
{
    const struct invocation *invocation = job->invocation;
    const char *path = invocation->values[FLAG_OUTPUT];
    const char *limit = invocation_value(invocation, "--limit", 0);
    job->path = path != NULL && strcmp(path, "-") == 0 ? NULL : path;
    if (invocation->file_count == 0 && invocation->config.manifest_count == 0) {
        return error_set(err, ERROR_KIND_USAGE,
                         "new needs a trace, a manifest or a provider; see 'etwmeter new --help'");
    }
    if (job->path != NULL && file_exists(job->path) &&
        invocation_value(invocation, "--force", 0) == NULL) {
        return error_set(err, ERROR_KIND_USAGE, "-o: %s exists; --force replaces it", job->path);
    }
    return limit == NULL || node_read_uint(&(struct node){.file = "--limit", .text = limit}, 1,
                                           OUTLINE_MAX_LIMIT, &job->limit, err);
}

static bool is_manifest(const char *source)
{
    return text_ends_with_nocase(source, ".man") || text_ends_with_nocase(source, ".xml") ||
           text_ends_with_nocase(source, ".manifest") ||
           (strpbrk(source, "/\\") != NULL && file_is_folder(source));
}

/* A mistyped path should be reported as a file, not as a provider. */
static bool is_trace(const char *source)
{
    return (file_exists(source) && !file_is_folder(source) && strpbrk(source, "*?") == NULL) ||
           text_ends_with_nocase(source, ".etl") || text_ends_with_nocase(source, ".zip") ||
           text_ends_with_nocase(source, ".gz");
}

static bool read_sources(struct job *job, struct error *err)
{
    const struct invocation *invocation = job->invocation;
    job->traces = arena_array(&job->choice.arena, invocation->file_count, sizeof *job->traces);
    job->names = arena_array(&job->choice.arena, invocation->file_count, sizeof *job->names);
    if (job->traces == NULL || job->names == NULL) {
        return error_no_memory(err);
    }
    job->catalog = setup_load_catalog(&invocation->config, err);
    job->has_manifests = invocation->config.manifest_count > 0;
    bool ok = job->catalog != NULL;
    for (size_t i = 0; ok && i < invocation->file_count; i++) {
        const char *source = invocation->files[i];
        if (is_manifest(source)) {
            job->has_manifests = true;
            ok = catalog_load_manifests(job->catalog, source, err);
        } else if (is_trace(source)) {
            job->traces[job->trace_count++] = source;
        } else {
            job->names[job->name_count++] = source;
        }
    }
    return ok &&
           (job->trace_count == 0 || (feed_open(&job->feed, job->traces, job->trace_count, err) &&
                                      tally_read(&job->tally, &job->feed, job->catalog, err)));
}

static bool choose_providers(struct job *job, struct error *err)
{
    bool is_given = job->trace_count > 0 || job->has_manifests;
    bool asks_host = !is_given && installed_schemas() != NULL;
    if (is_given) {
        choice_offer_given(&job->choice, job->catalog, &job->tally);
    } else {
        choice_offer_all(&job->choice, job->catalog);
    }
    if (asks_host && !choice_offer_installed(&job->choice, err)) {
        return false;
    }
    if (!choice_make(&job->choice, job->names, job->name_count, err)) {
        return !is_given && err->kind != ERROR_KIND_MEMORY &&
               error_append(err, " (for a provider that is not installed, give a trace of it or "
                                 "its manifest)");
    }
    catalog_set_host(job->catalog, asks_host ? installed_schemas() : NULL);
    bool ok = true;
    for (size_t i = 0; ok && asks_host && i < job->choice.count; i++) {
        ok = catalog_load_installed(job->catalog, &job->choice.chosen[i]->guid, err);
    }
    return ok;
}

static bool is_kernel_class(const struct candidate *candidate)
{
    return candidate->name != NULL && text_starts_with(candidate->name, "kernel/");
}

static bool survey_providers(struct job *job, bool with_kernel, struct error *err)
{
    survey_deinit(&job->survey);
    bool ok = survey_init(&job->survey, job->catalog, err);
    for (size_t i = 0; ok && i < job->choice.count; i++) {
        const struct candidate *candidate = job->choice.chosen[i];
        ok = (is_kernel_class(candidate) && !with_kernel) ||
             survey_add_provider(&job->survey, &candidate->guid, candidate->name, err);
    }
    return ok && (job->trace_count > 0 ? survey_read_events(&job->survey, &job->feed, err)
                                       : survey_read_schemas(&job->survey, err));
}

/* The built-in packs read the kernel's events, so they are drafted only when asked for, or alone.
 */
static bool survey_sources(struct job *job, struct error *err)
{
    bool is_asked = job->name_count > 0;
    if (!survey_providers(job, is_asked, err) ||
        (!is_asked && job->survey.kinds.count == 0 && !survey_providers(job, true, err))) {
        return false;
    }
    if (job->survey.unlisted > 0) {
        log_warning("only the first %d kinds of event were considered; name a provider",
                    SURVEY_MAX_KINDS);
    }
    return job->survey.kinds.count > 0 ||
           error_set(err, ERROR_KIND_IO,
                     "found no events to draft from: it takes manifest, TraceLogging or kernel "
                     "events, and 'etwmeter %s' shows what is there",
                     job->trace_count > 0 ? "summary" : "providers");
}

/* That of --name, else of the file up to its first dot, else NULL. */
static const char *pack_name(const struct job *job, char stem[WORDS_SIZE])
{
    const char *name = invocation_value(job->invocation, "--name", 0);
    if (name != NULL || job->path == NULL) {
        return name;
    }
    (void)snprintf(stem, WORDS_SIZE, "%s", file_base_name(job->path));
    stem[strcspn(stem, ".")] = '\0';
    return stem;
}

static bool write_draft(struct job *job, struct error *err)
{
    const struct invocation *invocation = job->invocation;
    char stem[WORDS_SIZE];
    struct pairs pairs;
    struct outline outline;
    if (!pairs_find(&pairs, &job->survey, job->trace_count > 0 ? &job->feed : NULL, err) ||
        !outline_make(&outline, &job->survey, &pairs, pack_name(job, stem), job->limit, err)) {
        return false;
    }
    if (pairs.untried > 0) {
        log_warning("only the first %d possible pairs were considered; name a provider", PAIRS_MAX);
    }
    struct pack_origin origin = {invocation->files, invocation->file_count, job->has_manifests};
    if (origin.source_count == 0) {
        origin.sources = invocation->config.manifests;
        origin.source_count = invocation->config.manifest_count;
    }
    struct buffer text = {0};
    pack_text_write(&outline, &origin, &text);
    bool ok = output_write(job->path, &text, err);
    if (ok && job->path != NULL) {
        log_info("wrote %s with %zu span%s and %zu metric%s", job->path, outline.span_count,
                 outline.span_count == 1 ? "" : "s", outline.item_count,
                 outline.item_count == 1 ? "" : "s");
    }
    return ok;
}

static enum exit_code run(const struct invocation *invocation, struct error *err)
{
    struct job job = {.invocation = invocation, .limit = DEFAULT_LIMIT};
    choice_init(&job.choice);
    bool ok = read_flags(&job, err) && read_sources(&job, err) && choose_providers(&job, err) &&
              survey_sources(&job, err) && write_draft(&job, err);
    bool is_incomplete = job.feed.damage_count > 0 || job.tally.unlisted > 0;
    survey_deinit(&job.survey);
    choice_deinit(&job.choice);
    tally_deinit(&job.tally);
    feed_close(&job.feed);
    catalog_destroy(job.catalog);
    if (!ok) {
        return exit_code_for(err);
    }
    return is_incomplete ? EXIT_CODE_INCOMPLETE : EXIT_CODE_DONE;
}

const struct command new_command = {
    .name = "new",
    .operands = " [TRACE|MANIFEST|PROVIDER]...",
    .purpose = "Draft a pack from a trace, a manifest or a provider",
    .details =
        "It pairs start and stop events into spans with duration histograms, counts other\n"
        "events, and adds a test. Only fields with few values become labels. A trace gives the\n"
        "best draft, since keys and labels are tried on its events. A PROVIDER, or a part of\n"
        "its name, chooses among those of the files, else among the built-in ones and the host's.\n"
        "\n"
        "Example: etwmeter new app.etl Contoso-Billing -o billing.yaml\n",
    .flags = FLAG_BIT(FLAG_MANIFEST) | FLAG_BIT(FLAG_OUTPUT),
    .own_flags =
        (const struct flag_spec[]){
            {"--name", "NAME", false, "the pack's name, and the start of its metrics' names"},
            {"--limit", "N", false, "at most N pairs and N other events; 10 by default"},
            {"--force", NULL, false, "let -o replace a file"},
            {0},
        },
    .takes_operands = true,
    .run = run,
};
