/* headers.h: the values of `$pid`, `$activity` and the other names that start with a dollar. */
#ifndef RULES_HEADERS_H
#define RULES_HEADERS_H

#include "rules/expr.h"

evaluator *headers_reader(enum header header);

#endif
