/* reloader.h: owns the setup in use, and loads the next when asked to or when its files change. A
 * thread of its own polls and loads, so a slow disk delays no event. The calls here are for the
 * engine's thread, which decides whether what was loaded is taken up. */
#ifndef SETUP_RELOADER_H
#define SETUP_RELOADER_H

#include "aggregate/self_metric.h"
#include "rules/engine.h"
#include "setup/setup.h"

/* What it points to must outlive the reloader. */
struct reloader_options {
    /* Fills a fresh configuration. Either thread calls it. */
    bool (*read)(const void *context, struct config *config, struct error *err);
    const void *context;
    enum setup_purpose purpose;
};

struct reloader;

/* Loads the first setup. */
struct reloader *reloader_open(const struct reloader_options *options, struct error *err);

/* Accepts NULL. */
void reloader_close(struct reloader *reloader);

struct setup *reloader_setup(struct reloader *reloader);

/* A setup that has been loaded, or NULL. It is to be followed by reloader_accept, which frees the
 * one before, or by reloader_refuse. Both log the outcome, as this does for one that did not load.
 */
struct setup *reloader_take(struct reloader *reloader);
void reloader_accept(struct reloader *reloader, const struct engine_heritage *heritage);
void reloader_refuse(struct reloader *reloader, const struct error *why);

void reloader_request(struct reloader *reloader);

struct reloader_status {
    bool is_answered; /* A reload that began after the last request has its outcome. */
    bool is_successful;
    int64_t time_unix_ns; /* Of the last outcome; 0 before the first. */
    const char *outcome;  /* For the operator. Valid until the next one. */
};

struct reloader_status reloader_read_status(const struct reloader *reloader);

/* NULL gives the figures of an agent that has never reloaded. */
void reloader_report(const struct reloader *reloader, struct self_report *report);

#endif
