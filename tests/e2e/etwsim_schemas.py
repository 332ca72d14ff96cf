"""What TDH knows on the simulated host, as TRACE_EVENT_INFO."""

import struct
from xml.etree import ElementTree

from etwsim_events import CLASSIC, guid_bytes, hash_name, wide

METADATA_CLASS = guid_bytes("bbccf6c1-6cd1-48c4-80ff-839482e37671")


def numbered(names, first):
    return {name: number for number, name in enumerate(names.split(), first)}


IN_TYPES = numbered(
    "UnicodeString AnsiString Int8 UInt8 Int16 UInt16 Int32 UInt32 Int64 UInt64 Float Double "
    "Boolean Binary GUID Pointer FILETIME SYSTEMTIME SID HexInt32 HexInt64 CountedUnicodeString "
    "CountedAnsiString Struct CountedBinary", 1)
OUT_TYPES = numbered(
    "string dateTime byte unsignedByte short unsignedShort int unsignedInt long unsignedLong float "
    "double boolean GUID hexBinary HexInt8 HexInt16 HexInt32 HexInt64 PID TID Port IPv4 IPv6 "
    "SocketAddress CIMDateTime ETWTIME Xml ErrorCode Win32Error NTSTATUS HResult", 1)
FIXED_SIZES = dict(zip(range(3, 22), [1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 4, 0, 16, 8, 8, 16, 0, 4, 8]))
STANDARD = {
    "level": numbered("win:LogAlways win:Critical win:Error win:Warning win:Informational "
                      "win:Verbose", 0),
    "opcode": {"win:Receive": 240, **numbered(
        "win:Info win:Start win:Stop win:DC_Start win:DC_Stop win:Extension win:Reply win:Resume "
        "win:Suspend win:Send", 0)},
    "task": {},
    "keyword": {"win:ResponseTime": 1 << 48},
}


def number(text):
    return int(text, 16 if text.lower().startswith("0x") else 10)


def text_at(data, offset):
    data = data[offset:] if offset else b""
    return data.decode("utf-16le", "replace").partition("\0")[0]


def flatten(template):
    """Returns the fields with the members of structs last, and the number of top-level ones."""
    def members(parent):
        return [] if parent is None else [f for f in parent if f.tag.endswith(("data", "struct"))]

    fields = [(field, 0) for field in members(template)]
    top_count, spans = len(fields), {}
    for field, _ in fields[:top_count]:
        if field.tag.endswith("struct"):
            spans[field] = (len(fields), len(members(field)))
            fields += [(member, spans[field][0]) for member in members(field)]
    return fields, top_count, spans


def pack_property(fields, index, spans, name_offset, map_offset):
    field, scope = fields[index]
    names = [each.get("name") for each, _ in fields]
    flags, types = 1, spans.get(field)
    if types is None:
        flags, types = 0, (IN_TYPES.get(field.get("inType").partition(":")[2], 0),
                           OUT_TYPES.get(field.get("outType", "").partition(":")[2], 0))
    extents = {"count": 1, "length": 0 if flags else FIXED_SIZES.get(types[0], 0)}
    for key, fixed, indirect in [("count", 0x20, 0x4), ("length", 0x10, 0x2)]:
        if (value := field.get(key)) in names:
            flags |= indirect
            extents[key] = names.index(value, scope if value in names[scope:index] else 0)
        elif value is not None:
            flags |= fixed
            extents[key] = number(value)
    return struct.pack("<IIHHIHHI", flags, name_offset, *types, map_offset, *extents.values(), 0)


def message_of(element, strings):
    """Windows leaves a space at the end."""
    text = strings.get(element.get("message", "").removeprefix("$(string.").removesuffix(")"))
    return text and text + " "


def pack_terms(kind, elements):
    rows, names = b"", b""
    for each in elements:
        rows += struct.pack("<IIQ", 8 + 16 * len(elements) + len(names), 0,
                            number(each.get("value") or each.get("mask")))
        names += wide(each.get("name"))
    return struct.pack("<II", len(elements), kind) + rows + names


def pack_map(element, flag, strings):
    start, rows, names = 16 + 8 * len(element), b"", wide(element.get("name"))
    for each in element:
        rows += struct.pack("<II", start + len(names), number(each.get("value")) & 0xFFFFFFFF)
        names += wide(message_of(each, strings) or "")
    return struct.pack("<4I", start, flag, len(element), 0) + rows + names


def pack_info(provider, event, values, templates, strings):
    fields, top_count, spans = flatten(templates.get(event.get("template")))
    texts = bytearray()

    def add_text(text):
        offset = 112 + 24 * len(fields) + len(texts)
        texts.extend(wide(text or ""))
        return offset if text else 0

    keywords = 0
    for name in event.get("keywords", "").split():
        keywords |= values["keyword"].get(name, 0)
    level, opcode, task = (values[key].get(event.get(key), 0)
                           for key in ("level", "opcode", "task"))
    info = bytearray(112)
    struct.pack_into("<16s16xHBBBBHQII", info, 0, guid_bytes(provider.get("guid")),
                     number(event.get("value")), number(event.get("version", "0")), 0, level,
                     opcode, task, keywords, 0, add_text(provider.get("name")))
    struct.pack_into("<III", info, 68, add_text(event.get("task")),
                     add_text(event.get("opcode", "").removeprefix("win:")),
                     add_text(message_of(event, strings)))
    struct.pack_into("<II", info, 100, len(fields), top_count)
    for index, (field, _) in enumerate(fields):
        info += pack_property(fields, index, spans, add_text(field.get("name")),
                              add_text(field.get("map")))
    return bytes(info + texts)


class Schemas:
    def __init__(self):
        self.providers = {}  # GUID: (name, whether it is MOF)
        self.infos = {}  # (GUID, id or opcode, version, whether it is classic): TRACE_EVENT_INFO
        self.terms = {}  # (GUID, 0 for keywords or 1 for levels): PROVIDER_FIELD_INFOARRAY
        self.maps = {}  # (GUID, name): EVENT_MAP_INFO

    def resolve(self, provider):
        try:
            return guid_bytes(provider)
        except ValueError:
            return next((guid for guid, (name, _) in self.providers.items()
                         if name.lower() == provider.lower()), hash_name(provider))

    def add_provider(self, guid, name, mof=False):
        self.providers[guid] = (name, mof)

    def add_info(self, info):
        guid, event_guid, id, version, opcode, source, name = struct.unpack_from(
            "<16s16sHB2xB10xII", info)
        if name:
            self.providers.setdefault(guid, (text_at(info, name), source == 1))
        key = (event_guid, opcode, version, True) if source == 1 else (guid, id, version, False)
        self.infos[key] = info

    def add_trace(self, trace):
        for event in trace.events:
            if event.provider == METADATA_CLASS and event.flags & CLASSIC and event.opcode == 32:
                self.add_info(event.payload)

    def add_manifest(self, path):
        root = ElementTree.parse(path)
        strings = {each.get("id"): each.get("value") for each in root.findall(".//{*}string")}
        for provider in root.findall(".//{*}provider[@guid]"):
            guid = guid_bytes(provider.get("guid"))
            self.add_provider(guid, provider.get("name"))
            for kind, tag in enumerate(["keyword", "level"]):
                if elements := provider.findall(f".//{{*}}{tag}"):
                    self.terms[guid, kind] = pack_terms(kind, elements)
            for flag, tag in enumerate(["valueMap", "bitMap"], 1):
                for each in provider.findall(f".//{{*}}{tag}"):
                    self.maps[guid, each.get("name")] = pack_map(each, flag, strings)
            values = {kind: dict(known) for kind, known in STANDARD.items()}
            for kind, known in values.items():
                for each in provider.findall(f".//{{*}}{kind}"):
                    known[each.get("name")] = number(each.get("value") or each.get("mask"))
            templates = {each.get("tid"): each for each in provider.findall(".//{*}template")}
            for event in provider.findall("{*}events/{*}event"):
                self.add_info(pack_info(provider, event, values, templates, strings))

    def pack_providers(self):
        rows, names = b"", b""
        for guid, (name, mof) in self.providers.items():
            rows += struct.pack("<16sII", guid, mof, 8 + 24 * len(self.providers) + len(names))
            names += wide(name)
        return struct.pack("<II", len(self.providers), 0) + rows + names

    def descriptors(self, guid):
        return [info[32:48] for key, info in self.infos.items() if key[0] == guid and not key[3]]
