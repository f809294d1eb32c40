"""From bytes to text. Logs, rate files and every other input come through here."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE

from token_audit.model.notes import AuditError, cause_of

UTF_8 = "utf-8"


def encoding_of(head: bytes) -> str:
    """UTF-8, unless the file begins with the mark that PowerShell gives its UTF-16."""
    return "utf-16" if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else UTF_8


def to_text(data: bytes, encoding: str = UTF_8) -> str:
    return data.decode(encoding, "replace")


def read_text(path: str, most_bytes: int) -> str:
    """A whole small file, such as a table that someone saved."""
    try:
        with open(path, "rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise AuditError(f"{path}: {cause_of(error)}; check the path") from error
    if len(data) > most_bytes:
        raise AuditError(f"{path}: over {most_bytes >> 20} MiB, which is too large")
    return to_text(data, encoding_of(data)).removeprefix("\ufeff")
