/* ask_windows.c: the call of api.h that reads descriptions of providers and events. */
#include <windows.h>

#include <evntcons.h>
#include <evntrace.h>
#include <tdh.h>

#include "etw/api.h"

/* MinGW's import library has these, but its header does not. */
ULONG WINAPI TdhEnumerateManifestProviderEvents(GUID *provider, void *answer, ULONG *size);
ULONG WINAPI TdhGetManifestEventInformation(GUID *provider, EVENT_DESCRIPTOR *descriptor,
                                            TRACE_EVENT_INFO *answer, ULONG *size);

static ULONG ask(enum etw_question question, EVENT_RECORD *record, void *answer, ULONG *size)
{
    GUID *provider = &record->EventHeader.ProviderId;
    switch (question) {
    case ETW_ASK_ACTIVE_PROVIDERS:
        return EnumerateTraceGuidsEx(TraceGuidQueryList, NULL, 0, answer, *size, size);
    case ETW_ASK_REGISTRATIONS:
        return EnumerateTraceGuidsEx(TraceGuidQueryInfo, provider, sizeof *provider, answer, *size,
                                     size);
    case ETW_ASK_INSTALLED_PROVIDERS:
        return TdhEnumerateProviders(answer, size);
    case ETW_ASK_INSTALLED_EVENTS:
        return TdhEnumerateManifestProviderEvents(provider, answer, size);
    case ETW_ASK_INSTALLED_SCHEMA:
        return TdhGetManifestEventInformation(provider, &record->EventHeader.EventDescriptor,
                                              answer, size);
    case ETW_ASK_INSTALLED_KEYWORDS:
        return TdhEnumerateProviderFieldInformation(provider, EventKeywordInformation, answer,
                                                    size);
    case ETW_ASK_INSTALLED_LEVELS:
        return TdhEnumerateProviderFieldInformation(provider, EventLevelInformation, answer, size);
    case ETW_ASK_INSTALLED_MAP:
        return TdhGetEventMapInformation(record, record->UserData, answer, size);
    case ETW_ASK_EVENT_SCHEMA:
        return TdhGetEventInformation(record, 0, NULL, answer, size);
    }
    return ERROR_INVALID_PARAMETER;
}

uint32_t etw_ask(enum etw_question question, const struct etw_record *subject, void *answer,
                 uint32_t *size)
{
    EVENT_RECORD record;
    memcpy(&record, subject, sizeof record);
    ULONG bytes = *size;
    ULONG code = ask(question, &record, answer, &bytes);
    *size = bytes;
    return code;
}
