/* sid.h: security identifiers, as Windows stores and prints them. */
#ifndef SCHEMA_SID_H
#define SCHEMA_SID_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SID_TEXT_SIZE = 184 };

/* The size of the SID at the start of the bytes, or 0 if they hold no whole one. */
size_t sid_size(const uint8_t *bytes, size_t size);

/* Whether they hold a whole one whose authority is from 1 to 255, as those of accounts are. */
bool sid_is_plausible(const uint8_t *bytes, size_t size);

/* Writes a whole SID as S-1-5-18, without a terminator, and returns the length. */
size_t sid_format(const uint8_t *sid, char out[SID_TEXT_SIZE]);

#endif
