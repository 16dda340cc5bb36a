"""Certificates for servers on loopback."""

import subprocess


def self_signed(directory, name="IP:127.0.0.1"):
    """Returns the PEM files of a new certificate and of its key."""
    certificate, key = directory / "certificate.pem", directory / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test".split()
    command += ["-addext", f"subjectAltName={name}", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key
