#include "exporters/tls/credentials.h"

#include <mbedtls/platform_util.h>
#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"
#include "exporters/tls/pem.h"

static bool blame_file(const char *option, const char *path, struct error *err)
{
    if (err->kind != ERROR_KIND_MEMORY) {
        err->kind = ERROR_KIND_USAGE;
    }
    if (strstr(path, "-----BEGIN") != NULL) { /* It may be a private key. */
        return error_set(err, ERROR_KIND_USAGE, "%s: give the name of a file, not its content",
                         option);
    }
    return error_wrap(err, "%s %s", option, path);
}

static uint64_t stamp_of(const struct tls_files *files)
{
    const char *const paths[] = {files->ca_file, files->cert_file, files->key_file};
    uint64_t stamp = 1;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        stamp = stamp * 31 + (paths[i] == NULL ? 0 : file_stamp(paths[i]));
    }
    return stamp;
}

static bool load(struct tls_credentials *credentials, struct error *err)
{
    const struct tls_files *files = &credentials->files;
    if (files->ca_file != NULL &&
        !tls_pem_load_authorities(files->ca_file, &credentials->authorities, err)) {
        return blame_file(files->ca_option, files->ca_file, err);
    }
    if (files->cert_file == NULL) {
        return true;
    }
    if (!tls_pem_load_chain(files->cert_file, &credentials->chain, err)) {
        return blame_file("cert_file", files->cert_file, err);
    }
    return tls_pem_load_key(files->key_file, &credentials->chain, &credentials->key, err) ||
           blame_file("key_file", files->key_file, err);
}

/* Not asked at a start, when there is nothing better to use and the clock may not be set yet. */
static bool has_begun(const struct tls_credentials *credentials, struct error *err)
{
    return credentials->chain.length == 0 || tls_pem_check_begun(&credentials->chain, err) ||
           blame_file("cert_file", credentials->files.cert_file, err);
}

static void unload(struct tls_credentials *credentials)
{
    mbedtls_platform_zeroize(credentials->key.data, credentials->key.length);
    buffer_deinit(&credentials->key);
    buffer_deinit(&credentials->chain);
    buffer_deinit(&credentials->authorities);
}

static bool copy_path(const char *path, const char **copy, struct error *err)
{
    *copy = path == NULL ? NULL : mem_strdup(path);
    return path == NULL || *copy != NULL || error_no_memory(err);
}

bool tls_credentials_init(struct tls_credentials *credentials, const struct tls_files *files,
                          struct error *err)
{
    if ((files->cert_file == NULL) != (files->key_file == NULL)) {
        return error_set(err, ERROR_KIND_USAGE, "%s",
                         files->key_file == NULL ? "cert_file needs a key_file"
                                                 : "key_file needs a cert_file");
    }
    credentials->files.ca_option = files->ca_option != NULL ? files->ca_option : "ca_file";
    /* Taken before reading, so that a change in between is seen at the next look. */
    credentials->stamp = stamp_of(files);
    return copy_path(files->ca_file, &credentials->files.ca_file, err) &&
           copy_path(files->cert_file, &credentials->files.cert_file, err) &&
           copy_path(files->key_file, &credentials->files.key_file, err) && load(credentials, err);
}

bool tls_credentials_renew(struct tls_credentials *credentials, uint64_t now_ms)
{
    if (now_ms < credentials->next_check_ms) {
        return false;
    }
    credentials->next_check_ms = now_ms + TLS_CREDENTIALS_CHECK_MS;
    const struct tls_files *files = &credentials->files;
    struct tls_credentials fresh = {
        .files = *files, .stamp = stamp_of(files), .next_check_ms = credentials->next_check_ms};
    if (fresh.stamp == credentials->stamp) {
        return false;
    }
    struct error err;
    if (!load(&fresh, &err) || !has_begun(&fresh, &err)) {
        if (fresh.stamp != credentials->refused_stamp) {
            log_warning("%s (the certificates that were loaded before stay in use)", err.message);
        }
        credentials->refused_stamp = fresh.stamp;
        unload(&fresh);
        return false;
    }
    unload(credentials);
    *credentials = fresh;
    log_info("loaded the renewed certificates that go with %s",
             files->cert_file != NULL ? files->cert_file : files->ca_file);
    return true;
}

void tls_credentials_deinit(struct tls_credentials *credentials)
{
    unload(credentials);
    mem_free((void *)credentials->files.ca_file);
    mem_free((void *)credentials->files.cert_file);
    mem_free((void *)credentials->files.key_file);
    *credentials = (struct tls_credentials){0};
}
