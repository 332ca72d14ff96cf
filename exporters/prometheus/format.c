#include "exporters/prometheus/format.h"

#include "exporters/http/offer.h"
#include "exporters/prometheus/protobuf.h"
#include "exporters/prometheus/text.h"

static const struct prometheus_format text = {"text/plain; version=0.0.4; charset=utf-8",
                                              prometheus_write_text, ""};

static const struct prometheus_format openmetrics = {
    "application/openmetrics-text; version=1.0.0; charset=utf-8; escaping=underscores",
    prometheus_write_openmetrics, "# EOF\n"};

static const struct prometheus_format protobuf = {
    "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; encoding=delimited",
    prometheus_write_protobuf, ""};

static bool takes_version(const struct http_offer *offer, const char *version)
{
    return !http_offer_has(offer, "version", NULL) || http_offer_has(offer, "version", version);
}

static const struct prometheus_format *format_for(const struct http_offer *offer)
{
    if (http_offer_is(offer, "application/vnd.google.protobuf") &&
        http_offer_has(offer, "proto", "io.prometheus.client.MetricFamily") &&
        http_offer_has(offer, "encoding", "delimited")) {
        return &protobuf;
    }
    if (http_offer_is(offer, "application/openmetrics-text") && takes_version(offer, "1.0.0")) {
        return &openmetrics;
    }
    bool is_text = http_offer_is(offer, "text/plain") && takes_version(offer, "0.0.4");
    return is_text || http_offer_is(offer, "text/*") || http_offer_is(offer, "*/*") ? &text : NULL;
}

const struct prometheus_format *prometheus_format_choose(const char *accept)
{
    const struct prometheus_format *best = &text;
    double best_weight = 0;
    struct http_offer offer;
    while (http_offer_next(&accept, &offer)) {
        const struct prometheus_format *format = format_for(&offer);
        if (format != NULL && offer.weight > best_weight) {
            best = format;
            best_weight = offer.weight;
        }
    }
    return best;
}
