"""Writing zip files, sound and unsound, with Python's own module."""

import io
import struct
import zipfile

import pytest


class Pipe(io.BytesIO):
    """zipfile writes data descriptors where it cannot seek."""

    def seek(self, *args):
        raise OSError


def zipped(members, method=zipfile.ZIP_DEFLATED, *, piped=False, wide=False, comment=b""):
    out = Pipe() if piped else io.BytesIO()
    with pytest.MonkeyPatch.context() as patch:
        if wide:
            patch.setattr(zipfile, "ZIP64_LIMIT", 0)
        with zipfile.ZipFile(out, "w", method) as writer:
            writer.comment = comment
            for name, data in members.items():
                with writer.open(name, "w", force_zip64=wide) as member:
                    member.write(data)
    return out.getvalue()


def changed(data, offset, new):
    return data[:offset] + new + data[offset + len(new):]


def in_directory(archive, offset, new):
    return changed(archive, archive.rindex(b"PK\1\2") + offset, new)


def overlapping(data):
    archive = zipped({"a.etl": data})
    start, end = archive.rindex(b"PK\1\2"), archive.rindex(b"PK\5\6")
    return archive[:end] + archive[start:end] + changed(archive[end:], 8, b"\2\0\2\0")


def sharing_a_header(data):
    """Empty members, whose entries all lead to one header of 64 KiB."""
    member = zipfile.ZipInfo("a.txt")
    member.extra = struct.pack("<HH", 99, 65000) + bytes(65000)
    member.CRC = 0
    local = member.FileHeader()
    entry = struct.pack("<4s24xH16x", b"PK\1\2", 5) + b"a.txt"
    return local + entry * 100 + struct.pack("<4s4xHHII2x", b"PK\5\6", 100, 100, len(entry) * 100,
                                             len(local))


def claiming_a_terabyte(data):
    archive = zipped({"a.etl": data}, wide=True)
    return in_directory(archive, 46 + len("a.etl") + 4, struct.pack("<Q", 1 << 40))
