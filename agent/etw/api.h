/* api.h: Windows' tracing calls in portable types. The files behind it translate and decide
 * nothing; on other systems every call answers ETW_NOT_SUPPORTED. A uint32_t result is a Win32
 * error code, and names are UTF-8. Any thread. */
#ifndef ETW_API_H
#define ETW_API_H

#include "event/subscription.h"

enum {
    ETW_OK = 0,
    ETW_NOT_FOUND = 2,
    ETW_NO_SUCH_FOLDER = 3,
    ETW_ACCESS_DENIED = 5,
    ETW_NO_MEMORY = 8,
    ETW_NOT_SUPPORTED = 50,
    ETW_INVALID_PARAMETER = 87,
    ETW_DISK_FULL = 112,
    ETW_BUFFER_TOO_SMALL = 122,
    ETW_BAD_PATH = 161,
    ETW_ALREADY_EXISTS = 183,
    ETW_MORE_DATA = 234,
    ETW_PRIVILEGE_NOT_HELD = 1314,
    ETW_NO_RESOURCES = 1450,
    ETW_TIMEOUT = 1460,
    ETW_UNKNOWN_PROVIDER = 4200,
    ETW_NO_SUCH_SESSION = 4201,
};

bool etw_is_available(void);

/* Sessions. */

enum { ETW_CLOCK_COUNTER = 1, ETW_PATH_SIZE = 3 * 1024 + 1 };

enum {
    ETW_MODE_SEQUENTIAL = 0x1,
    ETW_MODE_CIRCULAR = 0x2,
    ETW_MODE_NEW_FILE = 0x8,
    ETW_MODE_REAL_TIME = 0x100,
    ETW_MODE_BUFFERING = 0x400,
    ETW_MODE_SIZE_IN_KIB = 0x2000,
    ETW_MODE_SYSTEM_LOGGER = 0x2000000,
    ETW_MODE_INDEPENDENT = 0x8000000,
};

struct etw_session {
    struct guid guid;
    uint32_t clock;
    uint32_t mode;
    uint32_t kernel_flags;
    uint32_t buffer_kib;
    uint32_t min_buffers;
    uint32_t max_buffers;
    uint32_t flush_seconds;
    uint32_t max_file_size;   /* In MiB, unless the mode says KiB. */
    char file[ETW_PATH_SIZE]; /* "" for none. An update never changes it. */

    /* Only ever read from Windows. */
    uint64_t handle;
    uint64_t thread_id;
    uint32_t buffers;
    uint32_t free_buffers;
    uint32_t events_lost;
    uint32_t buffers_written;
    uint32_t log_buffers_lost;
    uint32_t realtime_buffers_lost;
};

enum etw_control { ETW_QUERY, ETW_STOP, ETW_UPDATE, ETW_FLUSH };

uint32_t etw_start(const char *name, const struct etw_session *settings, uint64_t *handle);

/* Only ETW_UPDATE reads `session`. Each fills it, on ETW_OK and on ETW_MORE_DATA. */
uint32_t etw_control(const char *name, enum etw_control control, struct etw_session *session);

/* Writes what a session of ETW_MODE_BUFFERING holds to a file, by its full path. */
uint32_t etw_save(const char *name, const char *path);

/* Visits the running sessions that the caller may query. The visitor may stop them. */
typedef void etw_session_visitor(void *context, const char *name,
                                 const struct etw_session *session);
uint32_t etw_list(etw_session_visitor *visit, void *context);

/* Replaces the list of kernel events that get stacks. */
enum { ETW_MAX_KERNEL_STACKS = 256 };
uint32_t etw_set_kernel_stacks(uint64_t handle, const struct kernel_stack_event *events,
                               size_t count);

/* Providers. */

enum { ETW_MAX_FILTER_IDS = 64, ETW_MAX_FILTER_PIDS = 8 };

enum {
    ETW_PROPERTY_SID = 0x1,
    ETW_PROPERTY_SESSION = 0x2,
    ETW_PROPERTY_STACK = 0x4,
    ETW_PROPERTY_PROCESS_KEY = 0x80,
    ETW_PROPERTY_CONTAINER = 0x800,
};

/* Laid out as EVENT_FILTER_EVENT_ID. One without ids is not sent. */
struct etw_id_filter {
    uint8_t allows;
    uint8_t reserved;
    uint16_t count;
    uint16_t ids[ETW_MAX_FILTER_IDS];
};

struct etw_enable {
    uint8_t level;
    uint64_t any;
    uint64_t all;
    uint32_t properties;
    uint32_t pid_count;
    uint32_t pids[ETW_MAX_FILTER_PIDS];
    struct etw_id_filter ids;
    struct etw_id_filter stack_ids;
};

enum etw_provider_control { ETW_DISABLE, ETW_ENABLE, ETW_CAPTURE_STATE };

uint32_t etw_control_provider(uint64_t handle, const struct guid *provider,
                              enum etw_provider_control control, const struct etw_enable *settings,
                              uint32_t timeout_ms);

/* Consuming. */

enum {
    ETW_RECORD_WPP = 0x8,
    ETW_RECORD_32_BIT = 0x20,
    ETW_RECORD_64_BIT = 0x40,
    ETW_RECORD_CLASSIC = 0x100,
    ETW_RECORD_WIDE_CPU = 0x200,
};

/* Laid out as EVENT_HEADER_EXTENDED_DATA_ITEM. */
struct etw_item {
    uint16_t reserved;
    uint16_t type;
    uint16_t linkage;
    uint16_t size;
    const void *data;
};

/* Laid out as EVENT_RECORD. */
struct etw_record {
    uint16_t size;
    uint16_t header_type;
    uint16_t flags;
    uint16_t property;
    uint32_t tid;
    uint32_t pid;
    int64_t stamp;
    struct guid provider;
    uint16_t id;
    uint8_t version;
    uint8_t channel;
    uint8_t level;
    uint8_t opcode;
    uint16_t task;
    uint64_t keywords;
    uint64_t processor_time;
    struct guid activity;
    uint16_t cpu;
    uint16_t logger_id;
    uint16_t item_count;
    uint16_t payload_size;
    const struct etw_item *items;
    const void *payload;
    void *context;
};

/* It must not move until etw_consumer_run has returned. */
struct etw_consumer {
    void (*receive)(void *context, const struct etw_record *record);
    void *context;
    bool wants_raw_stamps; /* Otherwise they are FILETIMEs. */
    uint64_t handle;       /* Set by etw_consumer_open. */
};

uint32_t etw_consumer_open(struct etw_consumer *consumer, const char *name);

/* Calls `receive` on this thread until the session stops or the consumer is closed. */
uint32_t etw_consumer_run(struct etw_consumer *consumer);

/* Once, from any thread. Events that were already queued are still received. */
void etw_consumer_close(struct etw_consumer *consumer);

/* Descriptions, in Windows' own layouts. */

enum etw_question {
    ETW_ASK_ACTIVE_PROVIDERS,    /* The GUIDs that are registered or enabled. */
    ETW_ASK_REGISTRATIONS,       /* Of a provider: TRACE_GUID_INFO. */
    ETW_ASK_INSTALLED_PROVIDERS, /* PROVIDER_ENUMERATION_INFO. */
    ETW_ASK_INSTALLED_EVENTS,    /* Of a provider: PROVIDER_EVENT_INFO. */
    ETW_ASK_INSTALLED_SCHEMA,    /* Of a provider and a descriptor: TRACE_EVENT_INFO. */
    ETW_ASK_INSTALLED_KEYWORDS,  /* Of a provider: PROVIDER_FIELD_INFOARRAY, */
    ETW_ASK_INSTALLED_LEVELS,    /* and the same. */
    ETW_ASK_INSTALLED_MAP,       /* Of a record whose `payload` is its name: EVENT_MAP_INFO. */
    ETW_ASK_EVENT_SCHEMA,        /* Of a whole record: TRACE_EVENT_INFO. */
};

/* `*size` is the room in `answer`, and becomes the size used or, with ETW_BUFFER_TOO_SMALL,
 * needed. All but the first two questions go to TDH, which can be slow. */
uint32_t etw_ask(enum etw_question question, const struct etw_record *subject, void *answer,
                 uint32_t *size);

/* The host. */

uint32_t etw_cpu_count(void);
int64_t etw_counter(void);
int64_t etw_counter_hz(void);
int64_t etw_filetime(void);

uint32_t etw_enable_profile_privilege(void);

/* A machine-wide lock, which ends with the process. ETW_ALREADY_EXISTS if another holds it. */
uint32_t etw_lock(const char *name, void **lock);
void etw_unlock(void *lock);

/* One number that outlives the process but not a reboot, and that only administrators can write.
 * It reads as 0 if there is none, and writing 0 removes it. */
uint64_t etw_read_note(void);
uint32_t etw_write_note(uint64_t note);

#endif
