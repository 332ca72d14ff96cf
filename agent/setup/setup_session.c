#include "setup/setup_session.h"

struct session_options setup_session_options(const struct config *config,
                                             const struct covered_session *covered)
{
    const struct config_session *session = &config->sessions[covered->request];
    return (struct session_options){
        .name = session->name,
        .attach = session->is_attached,
        .is_system_logger = covered->request == SESSION_KERNEL,
        .buffer_bytes = session->buffer_bytes,
        .min_buffers = (uint32_t)session->min_buffers,
        .max_buffers = (uint32_t)session->max_buffers,
        .flush_ns = session->flush_ns,
        .subscription = &covered->subscription,
    };
}
