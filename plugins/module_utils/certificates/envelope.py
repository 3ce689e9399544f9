"""Keys, and DSSE envelopes that are signed with them."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import json
import re

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from ..errors import ReadinessError
from ..text import normalise

PAYLOAD_TYPE = "application/vnd.in-toto+json"
PrivateKey = ed25519.Ed25519PrivateKey | ec.EllipticCurvePrivateKey
PublicKey = ed25519.Ed25519PublicKey | ec.EllipticCurvePublicKey
_HASHES = {"secp256r1": hashes.SHA256(), "secp384r1": hashes.SHA384(), "secp521r1": hashes.SHA512()}
_BLOCK = re.compile(r"-----BEGIN ([A-Z ]*KEY)-----(.*?)-----END \1-----", re.DOTALL)
_KINDS = "Use Ed25519, or ECDSA on P-256, P-384 or P-521."


def private_key(text: str) -> PrivateKey:
    label, pem = _block(text)
    if label == "PUBLIC KEY":
        raise ReadinessError("certify_signing_key is a public key. Give the private one.")
    try:
        load = serialization.load_ssh_private_key if "OPENSSH" in label else serialization.load_pem_private_key
        key = load(pem, None)
    except (ValueError, TypeError, UnsupportedAlgorithm) as error:
        locked = isinstance(error, TypeError) or "ENCRYPTED" in text
        cause = "has a passphrase. Give it without, from Ansible Vault" if locked else "is not a private key in PEM"
        raise ReadinessError(f"certify_signing_key {cause}.") from None
    if isinstance(key, PrivateKey) and _supported(key.public_key()):
        return key
    raise ReadinessError(f"certify_signing_key is of another kind. {_KINDS}")


def public_key(text: str) -> PublicKey:
    label, pem = _block(text)
    if "PRIVATE" in label:
        raise ReadinessError("verify_public_key is a private key. Give the public one: openssl pkey -pubout makes it.")
    try:
        key = serialization.load_pem_public_key(pem) if label else serialization.load_ssh_public_key(pem)
    except (ValueError, UnsupportedAlgorithm):
        raise ReadinessError("verify_public_key is not a public key in PEM.") from None
    if isinstance(key, PublicKey) and _supported(key):
        return key
    raise ReadinessError(f"verify_public_key is of another kind. {_KINDS}")


def seal(payload: bytes, key: PrivateKey, kind: str = PAYLOAD_TYPE) -> str:
    message = _signed_bytes(payload, kind)
    signature = key.sign(message) if isinstance(key, ed25519.Ed25519PrivateKey) else key.sign(message, _ecdsa(key))
    signed = {"keyid": _key_id(key.public_key()), "sig": base64.b64encode(signature).decode()}
    envelope = {"payloadType": kind, "payload": base64.b64encode(payload).decode(), "signatures": [signed]}
    return json.dumps(envelope, indent=2) + "\n"


def unseal(text: str, key: PublicKey, kind: str = PAYLOAD_TYPE) -> bytes:
    """The payload, if the key signed it."""
    try:
        envelope = json.loads(normalise(text))
        payload, signatures = _decoded(envelope["payload"]), [each["sig"] for each in envelope["signatures"]]
        if envelope["payloadType"] != kind:
            raise ValueError
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise ReadinessError("The certificate is damaged, or is no DSSE envelope of an in-toto statement.") from None
    for signature in signatures:
        with contextlib.suppress(InvalidSignature, ValueError, AttributeError):
            if isinstance(key, ed25519.Ed25519PublicKey):
                key.verify(_decoded(signature), _signed_bytes(payload, kind))
            else:
                key.verify(_decoded(signature), _signed_bytes(payload, kind), _ecdsa(key))
            return payload
    raise ReadinessError("The certificate's signature is wrong: it was changed, or was signed with another key.")


def _block(text: str) -> tuple[str, bytes]:
    """A form's field joins a key's lines, and an environment variable may spell their ends out."""
    text = normalise(text).replace("\\n", "\n")
    if not (found := _BLOCK.search(text)):
        return "", text.strip().encode(errors="replace")
    body = "\n".join(re.findall(".{1,64}", "".join(found[2].split())))
    return found[1], f"-----BEGIN {found[1]}-----\n{body}\n-----END {found[1]}-----\n".encode(errors="replace")


def _supported(key: PublicKey) -> bool:
    return isinstance(key, ed25519.Ed25519PublicKey) or key.curve.name in _HASHES


def _ecdsa(key: ec.EllipticCurvePrivateKey | ec.EllipticCurvePublicKey) -> ec.ECDSA:
    return ec.ECDSA(_HASHES[key.curve.name])


def _key_id(key: PublicKey) -> str:
    der = key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    return hashlib.sha256(der).hexdigest()


def _signed_bytes(payload: bytes, kind: str) -> bytes:
    """DSSE's pre-authentication encoding."""
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind.encode(), len(payload), payload)


def _decoded(text: str) -> bytes:
    """In either alphabet. Base64's last character has spare bits, and a change there must not pass unseen."""
    usual = text.replace("-", "+").replace("_", "/")
    data = base64.b64decode(usual, validate=True)
    if base64.b64encode(data).decode() != usual:
        raise ValueError
    return data
