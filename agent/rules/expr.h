/* expr.h: an expression of the rule language, with its names resolved. */
#ifndef RULES_EXPR_H
#define RULES_EXPR_H

#include "base/node.h"
#include "schema/field_path.h"

/* What loading knows of a value. Any value may turn out null. */
enum type {
    TYPE_NULL = VALUE_NULL, /* Always null, so it fits everywhere. */
    TYPE_BOOL = VALUE_BOOL,
    TYPE_INT = VALUE_INT,
    TYPE_FLOAT = VALUE_FLOAT,
    TYPE_STR = VALUE_STR,
    TYPE_GUID = VALUE_GUID,
    TYPE_ADDR = VALUE_ADDR,
    TYPE_TIME = VALUE_TIME,
    TYPE_DUR = VALUE_DUR,
    TYPE_ANY,     /* It comes from an event whose schema is not known yet. */
    TYPE_MISSING, /* It needs a field that this source lacks, which only `??` makes up for. */
};

#define TYPE_BIT(type) (1U << (unsigned)(type))

enum header {
    HEADER_TIME,
    HEADER_PID,
    HEADER_DURATION,
    HEADER_ERROR,
    HEADER_TID, /* From here on, only events have them. */
    HEADER_CPU,
    HEADER_ID,
    HEADER_VERSION,
    HEADER_LEVEL,
    HEADER_OPCODE,
    HEADER_TASK,
    HEADER_KEYWORDS,
    HEADER_SIZE,
    HEADER_ACTIVITY,
    HEADER_RELATED,
    HEADER_SID, /* These five are in the order of the bits of enum extended_data. */
    HEADER_SESSION,
    HEADER_PROCESS_KEY,
    HEADER_CONTAINER,
    HEADER_STACK,
};

enum expr_kind {
    EXPR_CONSTANT,
    EXPR_FIELD,    /* `index` is among the rule's fields, */
    EXPR_HEADER,   /* an enum header, */
    EXPR_VARIABLE, /* among the span's variables, */
    EXPR_TABLE,    /* or among the table's columns; the arguments are then the key. */
    EXPR_MAP,
    EXPR_CALL,
    EXPR_LIST,
    EXPR_NOT,
    EXPR_CHOICE,
    EXPR_COALESCE,
    EXPR_OR,
    EXPR_AND,
    EXPR_IN,
    EXPR_EQUAL,
    EXPR_UNEQUAL,
    EXPR_NEGATE, /* From here on, a null argument gives null. */
    EXPR_LESS,
    EXPR_LESS_OR_EQUAL,
    EXPR_GREATER,
    EXPR_GREATER_OR_EQUAL,
    EXPR_BIT_OR,
    EXPR_BIT_AND,
    EXPR_SHIFT_LEFT,
    EXPR_SHIFT_RIGHT,
    EXPR_ADD,
    EXPR_SUBTRACT,
    EXPR_MULTIPLY,
    EXPR_DIVIDE,
    EXPR_REMAINDER,
};

struct eval;
struct expr;
typedef struct value evaluator(struct eval *eval, const struct expr *expr);

struct expr {
    evaluator *run; /* Chosen by eval_prepare. */
    enum expr_kind kind;
    const struct node *node; /* The YAML value that it stands in, */
    size_t offset;           /* and the place of its name or operator there. */
    const char *name;        /* Of the field, function or operator, for messages. */
    struct expr **args;
    size_t count;
    size_t height;
    size_t index;
    bool divides_floats; /* An argument's type is float, though its value may be an int. */
    bool is_refused;     /* A finding has been kept for it, so it is not checked again. */
    const struct field_path *path;
    const char *nearest_lookup; /* The map or table that a field `name[2]` may be a slip for. */
    struct value constant;
    const struct function *function;
    const struct constant_map *map;
    struct table_def *table;
};

/* As node_fail, with the caret at the expression. */
#define EXPR_FAIL(expr, err, ...) node_fail_at((expr)->node, (expr)->offset, (err), __VA_ARGS__)

#endif
