"""Keys and certificates for tests of TLS, made with the `openssl` program."""

import contextlib
import hashlib
import ssl
import struct
import time

from processes import ROOT, run

WINE = ROOT / "scripts/wine.sh"


class Identity:
    """A new key and certificate: an authority's, or with `issuer` one for the names in `san`.
    With `issuer` and no `san` it is an intermediate authority's.

    Making one again with the same folder and name renews it in place.
    """

    def __init__(self, folder, name, issuer=None, san="IP:127.0.0.1", rsa=False, usage=None):
        self.cert = folder / f"{name}.pem"
        self.key = folder / f"{name}.key"
        kind = ["rsa:2048"] if rsa else ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        issued = issuer and [
            "-CA", issuer.cert, "-CAkey", issuer.key,
            *(["-addext", f"subjectAltName={san}", "-addext", "basicConstraints=CA:FALSE"]
              if san else []),
            *(["-addext", f"extendedKeyUsage={usage}"] if usage else []),
        ]
        run("openssl", "req", "-x509", "-newkey", *kind, "-nodes", "-days", "2", "-subj",
            f"/CN={name}", "-keyout", self.key, "-out", self.cert, *(issued or []))

    def append(self, intermediate):
        self.cert.write_text(self.cert.read_text() + intermediate.cert.read_text())
        return self

    def files(self):
        return {"cert_file": str(self.cert), "key_file": str(self.key)}


def postdate(identity, issuer, start):
    """The identity's certificate issued again, in PEM, to be valid from the Unix time `start`."""
    folder = identity.cert.parent
    (folder / "index").touch()
    (folder / "ca.cnf").write_text(
        f"[ca]\ndefault_ca=own\n[own]\ndatabase={folder}/index\nnew_certs_dir={folder}\n"
        "rand_serial=yes\ndefault_md=sha256\npolicy=any\n[any]\ncommonName=supplied\n")
    run("openssl", "x509", "-x509toreq", "-in", identity.cert, "-key", identity.key,
        "-out", folder / "request")
    return run("openssl", "ca", "-batch", "-notext", "-config", folder / "ca.cnf", "-days", "2",
               "-cert", issuer.cert, "-keyfile", issuer.key, "-in", folder / "request",
               "-startdate", time.strftime("%y%m%d%H%M%SZ", time.gmtime(start))).stdout


@contextlib.contextmanager
def in_root_store(ca):
    """Puts an authority in the user's ROOT store under Wine."""
    der = ssl.PEM_cert_to_DER_cert(ca.cert.read_text())
    digest = hashlib.sha1(der).digest()
    key = rf"HKCU\Software\Microsoft\SystemCertificates\Root\Certificates\{digest.hex().upper()}"
    blob = b"".join(struct.pack("<III", number, 1, len(value)) + value
                    for number, value in [(3, digest), (32, der)])
    run(WINE, "reg", "add", key, "/v", "Blob", "/t", "REG_BINARY", "/d", blob.hex(), "/f")
    try:
        yield
    finally:
        run(WINE, "reg", "delete", key, "/f")


class Pki:
    """An authority, and the two ends of a mutual TLS connection on loopback."""

    def __init__(self, folder):
        self.ca = Identity(folder, "ca")
        self.server = Identity(folder, "server", self.ca)
        self.client = Identity(folder, "client", self.ca, san="DNS:client.test", rsa=True)

    def server_files(self):
        """The keys that etwmeter's `tls_server_config` and the Collector's receiver share."""
        return {**self.server.files(), "client_ca_file": str(self.ca.cert)}

    def client_files(self):
        """The keys that etwmeter's `otlp` and Prometheus's `tls_config` share."""
        return {**self.client.files(), "ca_file": str(self.ca.cert)}


def client_context(ca, identity=None):
    """For Python's clients: trusts `ca` alone, and shows `identity` if asked for one."""
    context = ssl.create_default_context(cafile=ca.cert)
    if identity:
        context.load_cert_chain(identity.cert, identity.key)
    return context
