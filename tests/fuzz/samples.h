/* samples.h: a schema of each kind and a trace, for seeds. All the schemas start with the same
 * fields, which sample_payload fits. */
#ifndef FUZZ_SAMPLES_H
#define FUZZ_SAMPLES_H

#include "base/cursor.h"
#include "support/trace_writer.h"

extern const struct guid sample_provider;
extern const char sample_manifest[];

struct cursor sample_payload(void);

/* Each appends to an empty buffer. */
void sample_tracelogging(struct buffer *out);
void sample_event_info(struct buffer *out, bool is_classic);
void sample_map_info(struct buffer *out, bool is_bits);
void sample_chunk(struct buffer *out, const char *text, size_t size, size_t index, size_t count);

enum sample_story { SAMPLE_HEADERS, SAMPLE_SCHEMAS, SAMPLE_STACKS, SAMPLE_STORY_COUNT };

void sample_trace(struct buffer *out, enum sample_story story, struct trace_options options);

#endif
