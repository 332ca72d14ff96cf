#include "cli/arguments.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/wildcards.h"
#include "config/otlp_environment.h"
#include "etl/companion.h"

static const struct flag_spec specs[FLAG_COUNT] = {
    [FLAG_CONFIG] = {"--config", "FILE", false, "read settings from a YAML file"},
    [FLAG_PACK] = {"--pack", "NAME|FILE|all", true, "use this pack; repeatable"},
    [FLAG_SET] = {"--set", "PACK.PARAM=VALUE", true, "change a pack's parameter; repeatable"},
    [FLAG_MANIFEST] = {"--manifest", "FILE|DIR", true, "read provider manifests; repeatable"},
    [FLAG_TMF] = {"--tmf", "FILE|DIR", true, "read the formats of WPP messages; repeatable"},
    [FLAG_LISTEN] = {"--listen", "HOST:PORT", false, "serve /metrics until interrupted"},
    [FLAG_OTLP] = {"--otlp", "URL", false, "send metrics and spans over OTLP/HTTP"},
    [FLAG_SPEED] = {"--speed", "N", false, "play at N times real time, with times shifted to now"},
    [FLAG_FORMAT] = {"--format", "NAME", false, "one of:"},
    [FLAG_OUTPUT] = {"-o", "FILE", false, "write the result to a file"},
};

/* The command's flags in the order of its help; NULL past the last. */
static const struct flag_spec *nth_flag(const struct command *command, size_t nth)
{
    for (const struct flag_spec *own = command->own_flags; own != NULL && own->name != NULL;
         own++) {
        if (nth-- == 0) {
            return own;
        }
    }
    for (unsigned flag = 0; flag < FLAG_COUNT; flag++) {
        if ((command->flags & FLAG_BIT(flag)) != 0 && nth-- == 0) {
            return &specs[flag];
        }
    }
    return NULL;
}

const char *invocation_value(const struct invocation *invocation, const char *name, size_t nth)
{
    for (size_t i = 0; i < invocation->given_count; i++) {
        if (strcmp(invocation->given[i].spec->name, name) == 0 && nth-- == 0) {
            return invocation->given[i].value;
        }
    }
    return NULL;
}

bool arguments_ask_for_help(char *const *args, size_t count)
{
    for (size_t i = 0; i < count && strcmp(args[i], "--") != 0; i++) {
        if (strcmp(args[i], "--help") == 0 || strcmp(args[i], "-h") == 0 ||
            strcmp(args[i], "/?") == 0) {
            return true;
        }
    }
    return false;
}

static const struct flag_spec *find_flag(const struct command *command, const char *name,
                                         struct error *err)
{
    struct suggestion nearest = suggestion_for(name);
    const struct flag_spec *spec = NULL;
    for (size_t i = 0; (spec = nth_flag(command, i)) != NULL; i++) {
        if (strcmp(name, spec->name) == 0) {
            return spec;
        }
        suggestion_offer(&nearest, spec->name);
    }
    for (size_t flag = 0; flag < FLAG_COUNT; flag++) {
        if (strcmp(name, specs[flag].name) == 0) {
            error_set(err, ERROR_KIND_USAGE, "%s does not take %s", command->name, name);
            return NULL;
        }
    }
    error_set(err, ERROR_KIND_USAGE, "unknown flag '%.80s'", name);
    suggestion_append(&nearest, err);
    return NULL;
}

/* Reads "--flag=value" or "--flag value" at args[*at], and leaves `at` on its last word. */
static bool read_flag(const struct command *command, char *const *args, size_t count, size_t *at,
                      struct invocation *invocation, struct error *err)
{
    const char *word = args[*at];
    size_t length = strcspn(word, "=");
    char name[96];
    (void)snprintf(name, sizeof name, "%.*s", (int)(length < sizeof name ? length : sizeof name),
                   word);
    const struct flag_spec *spec = find_flag(command, name, err);
    if (spec == NULL) {
        return false;
    }
    if (!spec->repeats && invocation_value(invocation, name, 0) != NULL) {
        return error_set(err, ERROR_KIND_USAGE, "%s is given twice", name);
    }
    const char *value = word[length] == '=' ? word + length + 1 : "";
    if (spec->value != NULL && word[length] != '=' && *at + 1 < count &&
        !text_starts_with(args[*at + 1], "--")) {
        value = args[++*at];
    }
    invocation->given[invocation->given_count++] = (struct given_flag){spec, value};
    if (spec->value == NULL) {
        return word[length] != '=' || error_set(err, ERROR_KIND_USAGE, "%s takes no value", name);
    }
    return value[0] != '\0' ||
           error_set(err, ERROR_KIND_USAGE, "%s needs a value: %s", name, spec->value);
}

static bool check_format(const struct command *command, struct invocation *invocation,
                         struct error *err)
{
    const char **format = &invocation->values[FLAG_FORMAT];
    size_t index = 0;
    if (*format == NULL) {
        return true;
    }
    if (!node_read_choice(&(struct node){.file = "--format", .text = *format}, command->formats,
                          &index, err)) {
        return false;
    }
    *format = command->formats[index];
    return true;
}

/* Whether reading `trace` reads `path`. If that cannot be told, it is taken to. */
static bool is_read_with(const char *path, const char *trace)
{
    bool is_read = file_is_same(path, trace);
    for (int kind = 0; !is_read && kind < COMPANION_COUNT; kind++) {
        struct buffer companion = {0};
        is_read = !companion_find(trace, (enum companion)kind, &companion) ||
                  (companion.length > 0 && file_is_same(path, companion.data));
        buffer_deinit(&companion);
    }
    return is_read;
}

static bool is_named_like_trace(const char *path)
{
    return text_ends_with_nocase(path, ".etl") || text_ends_with_nocase(path, ".etl.zip") ||
           text_ends_with_nocase(path, ".etl.gz") || text_ends_with_nocase(path, ".etlgz");
}

static bool is_named_like_schemas(const char *path)
{
    return text_ends_with_nocase(path, ".man") || text_ends_with_nocase(path, ".xml") ||
           text_ends_with_nocase(path, ".tmf");
}

/* Results are text, so a file that is none was not written here. Traces and archives are none. */
static bool is_binary(const char *path)
{
    uint8_t start[64];
    struct file file;
    struct error ignored;
    bool is_read = file_open_read(&file, path, &ignored) &&
                   file_read_at(&file, 0, start, sizeof start, &ignored);
    file_close(&file);
    bool is_utf16 = is_read && memcmp(start, "\xFF\xFE", 2) == 0;
    return is_read && !is_utf16 &&
           (memchr(start, 0, sizeof start) != NULL || memcmp(start, "\x1F\x8B", 2) == 0);
}

/* Whether `path` is the file of schemas `input`, or one that is found in the folder `input`. */
static bool is_among_schemas(const char *path, const char *input)
{
    enum { MAX_DEPTH = 16 };
    bool is_among = file_is_same(path, input);
    if (!file_exists(path) || !is_named_like_schemas(path)) {
        return is_among;
    }
    struct buffer folder = {0};
    buffer_printf(&folder, "%.*s.", (int)(file_base_name(path) - path), path);
    for (int depth = 0; depth < MAX_DEPTH && !folder.failed; depth++) {
        is_among |= file_is_same(folder.data, input);
        buffer_append_text(&folder, "/..");
    }
    buffer_deinit(&folder);
    return is_among;
}

/* A slip such as `-o *.etl` must not cost anyone an input. */
static bool check_output(const struct command *command, const struct invocation *invocation,
                         struct error *err)
{
    const struct config *config = &invocation->config;
    const char *path = invocation->values[FLAG_OUTPUT];
    const char *config_path = invocation->values[FLAG_CONFIG];
    if (path == NULL) {
        return true;
    }
    bool is_input = config_path != NULL && file_is_same(path, config_path);
    for (size_t i = 0; i < invocation->file_count; i++) {
        is_input |= is_read_with(path, invocation->files[i]);
    }
    for (size_t i = 0; invocation_value(invocation, "--trace", i) != NULL; i++) {
        is_input |= is_read_with(path, invocation_value(invocation, "--trace", i));
    }
    for (size_t i = 0; i < config->pack_count; i++) {
        is_input |= config->packs[i].path != NULL && file_is_same(path, config->packs[i].path);
    }
    for (size_t i = 0; i < config->manifest_count; i++) {
        is_input |= is_among_schemas(path, config->manifests[i]);
    }
    for (size_t i = 0; i < config->tmf_count; i++) {
        is_input |= is_among_schemas(path, config->tmfs[i]);
    }
    if (is_input || (!command->writes_traces && is_named_like_trace(path))) {
        return error_set(err, ERROR_KIND_USAGE, "-o: %s is %s, and would be overwritten", path,
                         is_input ? "an input" : "named like a trace");
    }
    return command->writes_traces || !is_binary(path) ||
           error_set(err, ERROR_KIND_USAGE, "-o: %s is no text file, and would be overwritten",
                     path);
}

static bool check_operands(const struct command *command, const struct invocation *invocation,
                           struct error *err)
{
    if (command->needs_traces && invocation->file_count == 0) {
        return error_set(err, ERROR_KIND_USAGE, "%s needs a trace file; see 'etwmeter %s --help'",
                         command->name, command->name);
    }
    if (!command->takes_operands && invocation->file_count > 0) {
        return error_set(err, ERROR_KIND_USAGE, "give '%.200s' with --config or --pack",
                         invocation->files[0]);
    }
    return true;
}

/* The operands of other commands are names, in which a wildcard may have a meaning of its own. */
static bool is_path(const struct command *command, const char *operand)
{
    return command->needs_traces || command == &dump_command || command == &test_command ||
           (command == &new_command &&
            (is_named_like_trace(operand) || is_named_like_schemas(operand)));
}

static bool expand_operands(const struct command *command, struct invocation *invocation,
                            struct error *err)
{
    struct arena *arena = &invocation->config.arena;
    struct buffer paths = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < invocation->file_count; i++) {
        if (is_path(command, invocation->files[i])) {
            ok = wildcards_expand(invocation->files[i], arena, &paths, err);
        } else {
            buffer_append(&paths, &invocation->files[i], sizeof(char *));
        }
    }
    invocation->files = (void *)arena_copy(arena, paths.data, paths.length);
    invocation->file_count = paths.length / sizeof(char *);
    ok = ok && ((invocation->files != NULL && !paths.failed) || error_no_memory(err));
    buffer_deinit(&paths);
    return ok;
}

/* Each file that --trace matches becomes a flag of its own. */
static bool expand_flags(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->config.arena;
    struct buffer flags = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < invocation->given_count; i++) {
        struct given_flag flag = invocation->given[i];
        if (strcmp(flag.spec->name, "--trace") != 0) {
            buffer_append(&flags, &flag, sizeof flag);
            continue;
        }
        struct buffer paths = {0};
        ok = wildcards_expand(flag.value, arena, &paths, err);
        for (size_t at = 0; ok && at < paths.length; at += sizeof flag.value) {
            memcpy((void *)&flag.value, paths.data + at, sizeof flag.value);
            buffer_append(&flags, &flag, sizeof flag);
        }
        buffer_deinit(&paths);
    }
    struct given_flag *given = (void *)arena_copy(arena, flags.data, flags.length);
    ok = ok && ((given != NULL && !flags.failed) || error_no_memory(err));
    if (ok) {
        invocation->given = given;
        invocation->given_count = flags.length / sizeof *given;
    }
    buffer_deinit(&flags);
    return ok;
}

/* The file is read first, wherever its flag stands, so that the other flags override it. */
static bool build_config(const struct invocation *invocation, bool takes_otlp,
                         struct config *config, struct error *err)
{
    const char *path = invocation->values[FLAG_CONFIG];
    struct findings *findings = config->findings;
    bool ok = path == NULL || findings_keep(findings, config_load(config, path, err), err);
    for (size_t i = 0; i < invocation->given_count; i++) {
        const struct given_flag *given = &invocation->given[i];
        for (size_t flag = FLAG_PACK; ok && flag <= FLAG_OTLP; flag++) {
            ok = given->spec != &specs[flag] ||
                 findings_keep(findings,
                               config_apply_flag(config, specs[flag].name, given->value, err), err);
        }
    }
    return ok && (!takes_otlp || otlp_environment_apply(config, err));
}

bool arguments_read_config_again(const void *invocation, struct config *config, struct error *err)
{
    return build_config(invocation, true, config, err);
}

bool arguments_read(const struct command *command, char *const *args, size_t count,
                    struct invocation *invocation, struct error *err)
{
    *invocation = (struct invocation){0};
    config_init(&invocation->config);
    invocation->config.findings = command->collects_findings ? &invocation->findings : NULL;
    invocation->given = arena_array(&invocation->config.arena, count, sizeof *invocation->given);
    invocation->files = arena_array(&invocation->config.arena, count, sizeof(char *));
    if (invocation->given == NULL || invocation->files == NULL) {
        return error_no_memory(err);
    }
    bool only_files = false;
    for (size_t at = 0; at < count; at++) {
        if (only_files || args[at][0] != '-') {
            invocation->files[invocation->file_count++] = args[at];
        } else if (strcmp(args[at], "--") == 0) {
            only_files = true;
        } else if (!read_flag(command, args, count, &at, invocation, err)) {
            return false;
        }
    }
    for (size_t flag = 0; flag < FLAG_COUNT; flag++) {
        invocation->values[flag] = invocation_value(invocation, specs[flag].name, 0);
    }
    /* `run` reads its configuration again, and would warn of the environment twice. */
    bool takes_otlp = (command->flags & FLAG_BIT(FLAG_OTLP)) != 0 && command != &run_command;
    return check_operands(command, invocation, err) && expand_operands(command, invocation, err) &&
           expand_flags(invocation, err) && check_format(command, invocation, err) &&
           (build_config(invocation, takes_otlp, &invocation->config, err) ||
            invocation->findings.is_cut) &&
           check_output(command, invocation, err);
}

void arguments_release(struct invocation *invocation)
{
    findings_deinit(&invocation->findings);
    config_deinit(&invocation->config);
}

void arguments_write_help(const struct command *command, struct buffer *out)
{
    buffer_printf(out, "Usage: etwmeter %s [FLAGS]%s\n\n%s.\n\n", command->name, command->operands,
                  command->purpose);
    const struct flag_spec *spec = NULL;
    for (size_t nth = 0; (spec = nth_flag(command, nth)) != NULL; nth++) {
        buffer_printf(out, "  %s %-*s %s", spec->name, 23 - (int)strlen(spec->name),
                      spec->value == NULL ? "" : spec->value, spec->help);
        for (size_t i = 0; spec == &specs[FLAG_FORMAT] && command->formats[i] != NULL; i++) {
            buffer_printf(out, "%s %s", i == 0 ? "" : ",", command->formats[i]);
        }
        buffer_append_char(out, '\n');
    }
    buffer_printf(out, "\n%s", command->details);
}
