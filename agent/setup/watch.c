#include "setup/watch.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"

struct watched {
    uint64_t noted_state;
    uint64_t state;
    uint64_t stamp; /* When the state was read. */
};

static uint64_t hash_with(uint64_t number, const char *path)
{
    return hash_bytes(&(struct hash_key){.k0 = number}, path, strlen(path));
}

static bool add_entry(void *context, const char *path, const char *name, struct error *err)
{
    (void)err;
    if (text_ends_with_nocase(path, ".man") || text_ends_with_nocase(path, ".xml") ||
        text_ends_with_nocase(path, ".tmf") || (name[0] != '.' && file_is_folder(path))) {
        *(uint64_t *)context += hash_with(0, path);
    }
    return true;
}

/* Folders are searched for schemas, so logs and queues that come and go in one do not count. */
static uint64_t read_state(const char *path, uint64_t stamp)
{
    uint64_t names = 1;
    struct error ignored;
    return file_is_folder(path) && file_list_folder(path, add_entry, &names, &ignored) ? names
                                                                                       : stamp;
}

static void note(void *context, const char *path)
{
    struct watch *watch = context;
    size_t size = strlen(path) + 1;
    if (watch->is_noting || map_find(&watch->paths, path, size) != NULL) {
        return;
    }
    struct watched *watched = map_insert(&watch->paths, path, size);
    watch->is_incomplete |= watched == NULL;
    if (watched != NULL) {
        watch->is_noting = true;
        watched->stamp = file_stamp(path);
        watched->noted_state = watched->state = read_state(path, watched->stamp);
        watch->is_noting = false;
    }
}

void watch_begin(struct watch *watch)
{
    watch_deinit(watch);
    map_init(&watch->paths, sizeof(struct watched));
    file_set_observer(note, watch);
}

bool watch_end(const struct watch *watch)
{
    file_set_observer(NULL, NULL);
    return !watch->is_incomplete;
}

uint64_t watch_poll(struct watch *watch)
{
    uint64_t changes = 0;
    for (struct watched *watched = map_oldest(&watch->paths); watched != NULL;
         watched = map_newer(watched)) {
        const char *path = map_key(&watch->paths, watched, &(size_t){0});
        uint64_t stamp = file_stamp(path);
        if (stamp != watched->stamp) {
            watched->stamp = stamp;
            watched->state = read_state(path, stamp);
        }
        changes += watched->state != watched->noted_state ? hash_with(watched->state, path) : 0;
    }
    return changes;
}

void watch_settle(struct watch *watch)
{
    for (struct watched *watched = map_oldest(&watch->paths); watched != NULL;
         watched = map_newer(watched)) {
        watched->noted_state = watched->state;
    }
}

void watch_deinit(struct watch *watch)
{
    map_deinit(&watch->paths);
    *watch = (struct watch){0};
}
