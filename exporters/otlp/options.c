#include "exporters/otlp/options.h"

#include "exporters/libraries.h"
#include "exporters/otlp/destination.h"

bool otlp_options_check(const struct otlp_options *options, enum otlp_signal signal,
                        struct error *err)
{
    if (!libraries_acquire(err)) {
        return false;
    }
    struct otlp_destination destination = {0};
    bool valid = otlp_destination_init(&destination, options, signal, err);
    otlp_destination_deinit(&destination);
    libraries_release();
    return valid;
}
