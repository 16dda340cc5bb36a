"""Users files whose hashes are quick, since sanitizers make real ones very slow."""

import base64
import hashlib


def users_line(name, password, rounds=1, salt=bytes(16), rights=None):
    """Without `rights`, such as "writer:root.a", it is a line as 0.1 wrote it."""
    digest = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, rounds)
    return f"{name}:pbkdf2-sha256:{rounds}:{salt.hex()}:{digest.hex()}{f':{rights}' if rights else ''}\n"


def basic(user, password):
    """The header for an HTTP request."""
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}
