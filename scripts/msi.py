"""Builds the MSI of deploy/msi/etwmeter.wxs with wixl, and adds what wixl cannot say."""

import hashlib
import os
import struct
import subprocess
import tempfile
import time
import uuid
from pathlib import Path
from xml.etree import ElementTree

SOURCE = Path(__file__).resolve().parents[1] / "deploy/msi/etwmeter.wxs"
NAMESPACE = uuid.UUID("7b0c6e52-5d3a-4c59-9e0b-6574776d6574")
PROPERTIES = ["PACKS", "LISTEN", "OTLP_ENDPOINT", "FIREWALL"]

# The bits of a custom action's type. IN_SCRIPT is deferred, and as LocalSystem.
OUR_PROGRAM, PROGRAM_IN_FOLDER = 18, 34
IN_SCRIPT, ON_ROLLBACK, MAY_FAIL = 0xC00, 0x100, 0x40

AGENT = OUR_PROGRAM | IN_SCRIPT, "Executable"
NETSH = PROGRAM_IN_FOLDER | IN_SCRIPT, "System64Folder"
FIREWALL = '"[System64Folder]netsh.exe" advfirewall firewall'
ADD_RULE = (f'{FIREWALL} add rule name=etwmeter dir=in action=allow protocol=TCP'
            ' program="[#Executable]" remoteip="[FIREWALL]"')
DELETE_RULE = f"{FIREWALL} delete rule name=etwmeter"
NEW_RULE = "FIREWALL AND NOT Installed"
REMOVING = 'REMOVE="ALL" AND NOT UPGRADINGPRODUCTCODE'

# Any user may start a repair, so properties count only while the product is not yet installed.
# Windows drops a part in braces whose property is not set.
ACTIONS = [
    # Sequence, name, condition, program, further type bits, command
    # Wine does not wait for the stop that the ServiceControl table asks for.
    (1905, "StopAgent", "Installed", AGENT, MAY_FAIL, "service stop"),
    (1910, "RemoveService", REMOVING, AGENT, 0, "service uninstall"),
    (1920, "RemoveFirewallRule", REMOVING, NETSH, MAY_FAIL, DELETE_RULE),
    (5810, "UndoService", "NOT Installed AND NOT WIX_UPGRADE_DETECTED", AGENT,
     ON_ROLLBACK | MAY_FAIL, "service uninstall"),
    (5820, "AddService", "NOT Installed", AGENT, 0,
     'service install{ --pack "[PACKS]"}{ --listen "[LISTEN]"}{ --otlp "[OTLP_ENDPOINT]"}'),
    (5830, "RepairService", 'Installed AND NOT REMOVE="ALL"', AGENT, 0, "service install"),
    # No rollback brings a rule back, so the old one goes only once Windows has taken the addresses.
    (5840, "TryFirewallRule", NEW_RULE, NETSH, 0, f"{ADD_RULE} enable=no"),
    (5850, "ClearFirewallRules", NEW_RULE, NETSH, MAY_FAIL, DELETE_RULE),
    (5860, "AddFirewallRule", NEW_RULE, NETSH, 0, ADD_RULE),
    # A service that is disabled, or whose port is taken, is no reason to undo an upgrade.
    (5910, "StartAgent", 'NOT REMOVE="ALL"', AGENT, MAY_FAIL, "service start"),
]


def guid_of(text):
    return str(uuid.uuid5(NAMESPACE, text)).upper()


def write_docs_fragment(docs, path):
    """A component for each file, whose identity follows from its path."""
    wix = ElementTree.Element("Wix", xmlns="http://schemas.microsoft.com/wix/2006/wi")
    fragment = ElementTree.SubElement(wix, "Fragment")
    folders = {docs: ElementTree.SubElement(fragment, "DirectoryRef", Id="DocFolder")}
    group = ElementTree.SubElement(fragment, "ComponentGroup", Id="Docs")
    for entry in sorted(docs.rglob("*")):
        guid = guid_of(str(entry.relative_to(docs)))
        key = "D" + guid.replace("-", "")
        parent = folders[entry.parent]
        if entry.is_dir():
            folders[entry] = ElementTree.SubElement(parent, "Directory", Id=key, Name=entry.name)
            continue
        component = ElementTree.SubElement(parent, "Component", Id=key, Guid=guid, Win64="yes")
        ElementTree.SubElement(component, "File", Id=f"F{key}", Name=entry.name, KeyPath="yes",
                               Source=os.path.relpath(entry, path.parent))
        ElementTree.SubElement(group, "ComponentRef", Id=key)
    ElementTree.ElementTree(wix).write(path)


def amendments(version):
    for sequence, name, condition, (kind, source), bits, command in ACTIONS:
        yield ("INSERT INTO CustomAction (Action, Type, Source, Target) "
               f"VALUES ('{name}', {kind | bits}, '{source}', '{command}')")
        yield ("INSERT INTO InstallExecuteSequence (Action, Condition, Sequence) "
               f"VALUES ('{name}', '{condition}', {sequence})")
    secure = ";".join([*PROPERTIES, "WIX_DOWNGRADE_DETECTED", "WIX_UPGRADE_DETECTED"])
    yield f"UPDATE Property SET Value='{secure}' WHERE Property='SecureCustomProperties'"
    # Inside the transaction, so that a failed upgrade brings the old version back.
    yield "UPDATE InstallExecuteSequence SET Sequence=1501 WHERE Action='RemoveExistingProducts'"
    yield f"UPDATE File SET Version='{version}.0', Language='1033' WHERE File='Executable'"
    yield "DELETE FROM MsiFileHash WHERE File_='Executable'"


def settle_times(path, started, when):
    """wixl dates the summary by the clock: a FILETIME after the type 64, twice."""
    def dated(seconds):
        return struct.pack("<IQ", 64, (seconds + 11644473600) * 10**7)

    content = path.read_bytes()
    for second in range(started, int(time.time()) + 1):
        content = content.replace(dated(second), dated(when))
    path.write_bytes(content)


def build(path, executable, docs, version, when):
    """Sets the time of every input to `when`."""
    digest = hashlib.sha256(SOURCE.read_bytes() + Path(__file__).read_bytes())
    for file in [executable, *sorted(filter(Path.is_file, docs.rglob("*")))]:
        os.utime(file, (when, when))
        digest.update(file.read_bytes())
    started = int(time.time()) - 1
    with tempfile.TemporaryDirectory() as folder:
        write_docs_fragment(docs, Path(folder, "docs.wxs"))
        subprocess.run(
            ["wixl", "-a", "x64", "-o", path, "-D", f"Version={version}",
             "-D", f"Executable={os.path.relpath(executable, folder)}",
             "-D", f"ProductCode={guid_of(version)}", SOURCE, "docs.wxs"],
            check=True, cwd=folder, env={**os.environ, "TZ": "UTC"})
    package_code = guid_of(version + digest.hexdigest())
    subprocess.run(
        ["msibuild", path, *(word for query in amendments(version) for word in ("-q", query)),
         "-s", "etwmeter", "The etwmeter project", "x64;1033", f"{{{package_code}}}"], check=True)
    settle_times(path, started, when)
