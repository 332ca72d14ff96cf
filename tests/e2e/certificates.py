"""Keys and certificates for tests of TLS, made with the `openssl` program."""

import ssl

from processes import run


class Identity:
    """A new key and certificate: an authority's, or with `issuer` one for the names in `san`.

    Making one again with the same folder and name renews it in place.
    """

    def __init__(self, folder, name, issuer=None, san="IP:127.0.0.1", rsa=False, usage=None):
        self.cert = folder / f"{name}.pem"
        self.key = folder / f"{name}.key"
        kind = ["rsa:2048"] if rsa else ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        issued = issuer and [
            "-CA", issuer.cert, "-CAkey", issuer.key, "-addext", f"subjectAltName={san}",
            "-addext", "basicConstraints=CA:FALSE",
            *(["-addext", f"extendedKeyUsage={usage}"] if usage else []),
        ]
        run("openssl", "req", "-x509", "-newkey", *kind, "-nodes", "-days", "2", "-subj",
            f"/CN={name}", "-keyout", self.key, "-out", self.cert, *(issued or []))

    def files(self):
        return {"cert_file": str(self.cert), "key_file": str(self.key)}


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
