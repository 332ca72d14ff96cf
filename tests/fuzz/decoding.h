/* decoding.h: what the targets that read schemas or events share. */
#ifndef FUZZ_DECODING_H
#define FUZZ_DECODING_H

#include "base/buffer.h"
#include "schema/catalog.h"

/* Call it from fuzz_start. */
void decoding_start(void);

/* A new catalog that borrows its built-in schemas, which take long to load. */
struct catalog *decoding_open_catalog(void);
void decoding_close_catalog(struct catalog *catalog);

/* Decodes the event with plans and in full, and writes it in each format of `dump`. */
void decoding_check_event(struct catalog *catalog, const struct event *event);

/* Drops the built-in schemas, and does the same for the first few others, each with this payload.
 * It also reads back the manifest that is exported for their providers. */
void decoding_check_schemas(struct catalog *catalog, struct cursor payload);

/* An input of two parts has this between them. */
#define DECODING_SEPARATOR "@@@@"

void decoding_seed(struct cursor schema, struct cursor payload);

/* Leaves the first part in `input`, and returns the second. */
struct cursor decoding_split(struct cursor *input);

/* The whole of a target whose input is a file of schemas and a payload. */
bool decoding_check_file(bool (*load)(struct catalog *, const char *path, struct error *err),
                         struct cursor input);

void decoding_check_text(const char *text, size_t length);

/* Says why, and names `path`. */
void decoding_check_refusal(const struct error *err, const char *path);

#endif
