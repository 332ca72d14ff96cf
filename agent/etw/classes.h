/* classes.h: the classic events that running a session has to know. */
#ifndef ETW_CLASSES_H
#define ETW_CLASSES_H

#include "base/guid.h"

extern const struct guid class_process;
extern const struct guid class_thread;
extern const struct guid class_image;
extern const struct guid class_perf_info;
extern const struct guid class_stack_walk;
extern const struct guid class_system_config;
extern const struct guid class_loss_notice;

/* The kernel logs an image load, and takes the request for its stack, as a process event. */
enum { CLASS_IMAGE_LOAD_OPCODE = 10 };

#endif
