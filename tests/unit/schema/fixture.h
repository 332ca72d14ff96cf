/* fixture.h: hand-written schemas and events, and what the catalog makes of them. */
#ifndef SCHEMA_FIXTURE_H
#define SCHEMA_FIXTURE_H

#include "schema/catalog.h"
#include "support/unit.h"

/* A string literal as bytes, without its own terminator. */
#define BYTES(literal)                                         \
    {                                                          \
        (const uint8_t *)(literal), sizeof(literal) - 1, false \
    }
#define CURSOR(literal) ((struct cursor)BYTES(literal))

#define TEST_GUID "00112233-4455-6677-8899-aabbccddeeff"
#define PROVIDER_OF(guid, body) \
    "<events><provider name='Test' guid='{" guid "}'>" body "</provider></events>"
#define EVENT_OF(id, fields)                                         \
    "<templates><template tid='t'>" fields "</template></templates>" \
    "<events><event value='" #id "' template='t'/></events>"
#define DATA(name, type, more) "<data name='" name "' inType='win:" type "' " more "/>"

/* A manifest whose event 1 has these fields. */
#define MANIFEST_OF(fields) PROVIDER_OF(TEST_GUID, EVENT_OF(1, fields))

extern const struct guid test_guid;

struct catalog *fixture_catalog(void);
void fixture_write(const char *path, const void *bytes, size_t size);

/* Writes test.man and loads it. */
bool fixture_try_manifest(struct catalog *catalog, const char *text, struct error *err);
void fixture_load_manifest(struct catalog *catalog, const char *text);

/* A 64-bit manifest event of version 0, without a payload. */
struct event fixture_event(const struct guid *provider, uint16_t id);

/* Every top-level field, as "name=value" with spaces between: "-" for one that is absent, "null",
 * or "#" and the size for one that rules cannot read. Valid until the next call. */
const char *fixture_decode(const struct schema *schema, uint8_t pointer_size,
                           struct cursor payload);

/* What the full decoder reports, as "a=1 s={b=0x2(Name)} list=[1 2]", then "!" and the missing
 * field, and "+" and the number of bytes left. Valid until the next call, as is the next's. */
const char *fixture_walk(const struct schema *schema, struct cursor payload);
const char *fixture_message(const struct schema *schema, struct cursor payload);

/* The name of the first field of the event's schema, or "none" if it has no schema. */
const char *fixture_first_field(struct catalog *catalog, const struct event *event);

/* Runs `attempt` with each of its allocations failing in turn, alone and with all later ones. It
 * returns whether it succeeded, which it must when nothing fails. The catalog has no built-in
 * schemas. */
void fixture_sweep(bool (*attempt)(struct catalog *catalog));

#endif
