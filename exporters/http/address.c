#include "exporters/http/address.h"

#include <string.h>

#include "base/text.h"

static bool parse_port(const char *text, int *port)
{
    *port = 0;
    for (const char *next = text; *next != '\0'; next++) {
        if (!ascii_is_digit(*next) || *port > UINT16_MAX) {
            return false;
        }
        *port = *port * 10 + (*next - '0');
    }
    return *text != '\0' && *port <= UINT16_MAX;
}

static bool parse_host(const char *text, size_t length, int port, struct http_address *address)
{
    char host[HTTP_ADDRESS_TEXT_SIZE] = "";
    if (length >= sizeof host) {
        return false;
    }
    memcpy(host, text, length);
    if (length == 0) {
        address->every_interface = true;
        return uv_ip6_addr("::", port, &address->v6) == 0;
    }
    if (host[0] == '[' && host[length - 1] == ']') {
        host[length - 1] = '\0';
        return uv_ip6_addr(host + 1, port, &address->v6) == 0;
    }
    const char *ip = text_equal_nocase(host, "localhost") ? "127.0.0.1" : host;
    return uv_ip4_addr(ip, port, &address->v4) == 0;
}

bool http_address_parse(const char *text, struct http_address *address, struct error *err)
{
    memset(address, 0, sizeof *address);
    const char *colon = strrchr(text, ':');
    int port = 0;
    const char *fault = NULL;
    if (colon == NULL || strstr(text, "://") != NULL) {
        fault = "write HOST:PORT, such as 127.0.0.1:9464";
    } else if (!parse_port(colon + 1, &port)) {
        fault = "it must end with a port from 0 to 65535";
    } else if (!parse_host(text, (size_t)(colon - text), port, address)) {
        fault = "the host must be an IPv4 address, an IPv6 address in brackets, localhost, or "
                "empty for every interface";
    }
    return fault == NULL ||
           error_set(err, ERROR_KIND_USAGE, "cannot listen on '%.100s': %s", text, fault);
}

void http_address_format(const struct http_address *address, char out[HTTP_ADDRESS_TEXT_SIZE])
{
    char ip[48] = "";
    (void)uv_ip_name(&address->any, ip, sizeof ip);
    if (address->any.sa_family == AF_INET6) {
        (void)snprintf(out, HTTP_ADDRESS_TEXT_SIZE, "[%s]:%d", ip, ntohs(address->v6.sin6_port));
    } else {
        (void)snprintf(out, HTTP_ADDRESS_TEXT_SIZE, "%s:%d", ip, ntohs(address->v4.sin_port));
    }
}
