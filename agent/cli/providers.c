/* providers.c: the `providers` command. */
#include <inttypes.h>

#include "base/file.h"
#include "base/json.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/grid.h"
#include "cli/output.h"
#include "cli/providers_choice.h"
#include "cli/providers_show.h"
#include "etw/installed.h"
#include "schema/manifest_writer.h"
#include "setup/setup.h"

struct job {
    const struct invocation *invocation;
    struct catalog *catalog;
    struct choice choice;
    bool is_given; /* Traces, manifests or .tmf files are the source. */
    bool asks_host;
    bool is_json;
    bool is_incomplete;
    uint64_t refused_count;
    struct manifest_writer writer;
    struct buffer text;
};

static bool read_traces(struct job *job, struct tally *tally, struct error *err)
{
    size_t count = 0;
    while (invocation_value(job->invocation, "--trace", count) != NULL) {
        count++;
    }
    if (count == 0) {
        return true;
    }
    const char **paths = arena_array(&job->choice.arena, count, sizeof *paths);
    if (paths == NULL) {
        return error_no_memory(err);
    }
    for (size_t i = 0; i < count; i++) {
        paths[i] = invocation_value(job->invocation, "--trace", i);
    }
    struct feed feed = {0};
    bool ok = feed_open(&feed, paths, count, err) && tally_read(tally, &feed, job->catalog, err);
    job->is_incomplete = feed.damage_count > 0 || tally->unlisted > 0;
    job->refused_count = catalog_refused_count(job->catalog);
    feed_close(&feed);
    return ok;
}

static bool choose(struct job *job, struct error *err)
{
    const struct invocation *invocation = job->invocation;
    job->is_given = invocation->config.manifest_count > 0 || invocation->config.tmf_count > 0 ||
                    invocation_value(invocation, "--trace", 0) != NULL;
    job->asks_host = !job->is_given && installed_schemas() != NULL;
    struct tally tally = {0};
    bool ok = read_traces(job, &tally, err);
    if (ok && job->is_given) {
        choice_offer_given(&job->choice, job->catalog, &tally);
    } else if (ok) {
        choice_offer_all(&job->choice, job->catalog);
        ok = !job->asks_host || choice_offer_installed(&job->choice, err);
    }
    tally_deinit(&tally);
    if (ok && !choice_make(&job->choice, invocation->files, invocation->file_count, err)) {
        return !job->is_given && err->kind != ERROR_KIND_MEMORY &&
               error_append(err, " (--trace and --manifest give other providers)");
    }
    return ok;
}

typedef void describer(struct job *job, const struct catalog *catalog,
                       const struct description *description);

/* Each of the host's providers gets a catalog of its own, so that memory does not add up. */
static bool describe(struct job *job, const struct candidate *candidate, describer *use,
                     struct error *err)
{
    struct catalog *own = job->asks_host ? catalog_create(err) : NULL;
    struct catalog *catalog = job->asks_host ? own : job->catalog;
    bool ok = catalog != NULL;
    if (own != NULL) {
        catalog_set_host(own, installed_schemas());
        ok = host_details_load(own, installed_details(), &candidate->guid, candidate->name);
        job->refused_count += catalog_refused_count(own);
    }
    struct description description = {0};
    ok = ok && description_init(&description, catalog, &candidate->guid);
    if (ok) {
        use(job, catalog, &description);
    }
    description_deinit(&description);
    catalog_destroy(own);
    return ok || error_no_memory(err);
}

static void show(struct job *job, const struct catalog *catalog,
                 const struct description *description)
{
    if (job->is_json) {
        providers_show_json(description, &job->text);
        return;
    }
    struct guid found = {0};
    if (description->name != NULL && !catalog_find_provider(catalog, description->name, &found)) {
        found = job->asks_host ? description->guid : catalog_guid_from_name(description->name);
    }
    buffer_append_text(&job->text, job->text.length > 0 ? "\n" : "");
    providers_show_table(description, guid_equal(&found, &description->guid), &job->text);
}

static bool write_listing(struct job *job, struct error *err)
{
    struct buffer *out = &job->text;
    buffer_append_text(out, job->is_json ? "{\"providers\": [" : "");
    for (size_t i = 0; i < job->choice.count; i++) {
        const struct candidate *candidate = job->choice.chosen[i];
        char guid[GUID_TEXT_SIZE];
        guid_format(&candidate->guid, guid);
        if (job->is_json) {
            buffer_printf(out, "%s\n  {\"guid\": \"%s\", \"name\": ", i == 0 ? "" : ",", guid);
            json_append_string(out, candidate->name);
        } else if (!job->choice.is_exact) {
            buffer_printf(out, "%s  ", guid);
            grid_append_printable(out,
                                  candidate->name != NULL ? candidate->name : "(name unknown)");
            buffer_append_char(out, '\n');
        }
        if (job->choice.is_exact && !describe(job, candidate, show, err)) {
            return false;
        }
        buffer_append_text(out, job->is_json ? "}" : "");
    }
    buffer_append_text(out, job->is_json ? "\n]}\n" : "");
    return output_write(job->invocation->values[FLAG_OUTPUT], out, err);
}

/* Every copy of etwmeter has the built-in schemas, so they go out only when nothing else could. */
static void export(struct job *job, const struct catalog *catalog,
                   const struct description *description)
{
    (void)catalog;
    bool with_builtin = !job->is_given && !job->asks_host;
    bool is_worthwhile =
        description->schema_count == 0 && description->terms[SCHEMA_TERM_KEYWORD].count > 0;
    size_t foreign_count = 0;
    for (size_t i = 0; i < description->schema_count; i++) {
        const struct schema *schema = description->schemas[i];
        if (with_builtin || schema->source != SCHEMA_SOURCE_BUILTIN) {
            is_worthwhile |= schema->kind == EVENT_KIND_MANIFEST;
            foreign_count += schema->kind != EVENT_KIND_MANIFEST;
        }
    }
    if (is_worthwhile) {
        manifest_writer_add(&job->writer, description, with_builtin);
    } else {
        job->writer.foreign_count += foreign_count;
    }
}

static bool write_manifest(struct job *job, const char *path, struct error *err)
{
    return manifest_writer_finish(&job->writer, &job->text, err) &&
           output_write(path, &job->text, err);
}

/* A name is untrusted, so the GUID names the file. */
static bool write_into_folder(struct job *job, const char *folder, const struct guid *provider,
                              struct error *err)
{
    char guid[GUID_TEXT_SIZE];
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s.man", folder, guid_format(provider, guid));
    bool ok = path.failed ? error_no_memory(err) : write_manifest(job, path.data, err);
    buffer_deinit(&path);
    return ok;
}

static bool write_export(struct job *job, struct error *err)
{
    const char *path = job->invocation->values[FLAG_OUTPUT];
    bool is_folder = path != NULL && file_is_folder(path);
    struct manifest_writer *writer = &job->writer;
    bool has_any = false;
    for (size_t i = 0; i < job->choice.count && !manifest_writer_is_full(writer); i++) {
        const struct candidate *candidate = job->choice.chosen[i];
        if (!describe(job, candidate, export, err)) {
            return false;
        }
        bool has_text = writer->providers.length > 0 || writer->providers.failed;
        if (is_folder && has_text && !write_into_folder(job, path, &candidate->guid, err)) {
            return false;
        }
        has_any |= has_text;
    }
    if (!has_any) {
        return error_set(err, ERROR_KIND_IO,
                         "there is nothing to export: a manifest holds no TraceLogging, classic or "
                         "WPP events, and the built-in schemas need none");
    }
    if (!is_folder && !write_manifest(job, path, err)) {
        return false;
    }
    if (writer->foreign_count > 0) {
        log_info("left out %zu TraceLogging, classic or WPP events, which no manifest can hold",
                 writer->foreign_count);
    }
    if (writer->inexpressible_count > 0) {
        log_warning("left out %zu events whose layout a manifest cannot express",
                    writer->inexpressible_count);
        job->is_incomplete = true;
    }
    return true;
}

static enum exit_code run(const struct invocation *invocation, struct error *err)
{
    const char *format = invocation->values[FLAG_FORMAT];
    bool is_export = format != NULL && strcmp(format, "manifest") == 0;
    struct job job = {.invocation = invocation,
                      .catalog = setup_load_catalog(&invocation->config, err),
                      .is_json = format != NULL && strcmp(format, "json") == 0};
    choice_init(&job.choice);
    bool ok = job.catalog != NULL && choose(&job, err) &&
              (is_export ? write_export(&job, err) : write_listing(&job, err));
    if (ok && job.refused_count > 0) {
        log_warning("left out %" PRIu64 " schemas or maps that are malformed or over a limit",
                    job.refused_count);
        job.is_incomplete = true;
    }
    buffer_deinit(&job.text);
    manifest_writer_deinit(&job.writer);
    choice_deinit(&job.choice);
    catalog_destroy(job.catalog);
    if (!ok) {
        return exit_code_for(err);
    }
    return job.is_incomplete ? EXIT_CODE_INCOMPLETE : EXIT_CODE_DONE;
}

const struct command providers_command = {
    .name = "providers",
    .operands = " [NAME...]",
    .purpose = "List, search and describe providers, or export their schemas",
    .details =
        "The providers are those of --trace, --manifest and --tmf, else the built-in ones and\n"
        "the host's. A whole name or a GUID is described. Any other NAME lists its matches,\n"
        "in any case, with * and ? as wildcards. --format manifest writes the chosen schemas\n"
        "for --manifest to read on any system; if -o is a folder, a file for each provider.\n"
        "\n"
        "Example: etwmeter providers Microsoft-Windows-HttpService --format manifest -o http.man\n",
    .flags = FLAG_BIT(FLAG_CONFIG) | FLAG_BIT(FLAG_MANIFEST) | FLAG_BIT(FLAG_TMF) |
             FLAG_BIT(FLAG_FORMAT) | FLAG_BIT(FLAG_OUTPUT),
    .own_flags =
        (const struct flag_spec[]){
            {"--trace", "FILE", true, "read the providers and schemas of a trace; repeatable"},
            {0},
        },
    .takes_operands = true,
    .formats = (const char *const[]){"table", "json", "manifest", NULL},
    .run = run,
};
