"""Where the agents keep their own logs."""

import glob
import os
import re

from token_audit.model.notes import AuditError


def _folder(variable: str, *usual: str) -> str:
    return os.path.expanduser(os.environ.get(variable) or os.path.join("~", *usual))


def _claude_folders() -> list[str]:
    roots = [_folder("CLAUDE_CONFIG_DIR", ".claude")]
    if not os.environ.get("CLAUDE_CONFIG_DIR"):
        roots.append(os.path.join(_folder("XDG_CONFIG_HOME", ".config"), "claude"))
        roots.append(
            _folder("", "Library/Developer/Xcode/CodingAssistant/ClaudeAgentConfig")
        )
        for data in (
            _folder("XDG_CONFIG_HOME", ".config"),
            _folder("APPDATA", "Library/Application Support"),
        ):
            app = os.path.join(glob.escape(data), "Claude", "local-agent-mode-sessions")
            roots += sorted(
                glob.glob(os.path.join(app, "*", "*", "local_*", ".claude"))
            )
    return [os.path.join(root, "projects") for root in roots]


def default_folders(directory: str = "") -> list[str]:
    """With a directory, Claude Code's folder for it stands for all of its projects."""
    codex = _folder("CODEX_HOME", ".codex")
    gemini = os.path.join(_folder("GEMINI_CLI_HOME"), ".gemini", "tmp")
    pi = os.path.join(_folder("PI_CODING_AGENT_DIR", ".pi", "agent"), "sessions")
    usual = [
        *(project_folders(directory) or _claude_folders()),
        os.path.join(codex, "sessions"),
        os.path.join(codex, "archived_sessions"),
        os.environ.get("PI_CODING_AGENT_SESSION_DIR") or pi,
    ]
    chats = [
        folder
        for root in (gemini, _folder("", ".cache", ".gemini", "tmp"))
        for folder in sorted(glob.glob(os.path.join(glob.escape(root), "*", "chats")))
    ]
    found = [folder for folder in (*usual, *chats) if os.path.isdir(folder)]
    if not found:
        places = ", ".join(map(abbreviated, (*usual, gemini)))
        raise AuditError(
            f"no logs in {places}; name one, as in: token-audit report run.jsonl"
        )
    return found


def project_folders(directory: str) -> list[str]:
    """Claude Code's folders for the sessions that began in a directory."""
    if not directory:
        return []
    encoded = re.sub(r"[^a-zA-Z0-9]", "-", directory)
    candidates = (os.path.join(root, encoded) for root in _claude_folders())
    return [folder for folder in candidates if os.path.isdir(folder)]


def abbreviated(path: str) -> str:
    home = os.path.join(os.path.expanduser("~"), "")
    return os.path.join("~", path.removeprefix(home)) if path.startswith(home) else path
