"""What a cube records of each model: its settings, and beside them what they do not say.

| key | holds |
|---|---|
| `family`, `varied` | the model's table in the sweep file, and its value of each varied setting |
| `role` | "candidate", or the kind of control that it is |
| `code`, `libraries` | see `user_code`. `code` is null where the cube does not say. |
| `accept_edit` | the mark of an edit to that code which the user has called harmless |
| `seed_key` | what seeds its fits |
| `unedited_seed_keys` | where only they tell of its code: the keys that it gives while unedited |
"""

from typing import Any, Literal

Record = dict[str, Any]
Role = Literal["candidate", "permuted", "corrupted"]

SPOILED_GENES = "corrupt.count"

_BESIDE_SETTINGS = (
    *("family", "varied", "role", "code", "libraries", "accept_edit"),
    *("seed_key", "unedited_seed_keys"),
)


def settings_of(record: Record) -> Record:
    return {key: value for key, value in record.items() if key not in _BESIDE_SETTINGS}


def role_of(settings: Record) -> Role:
    """Only a candidate may be recommended. One that spoils no gene is a candidate.

    >>> role_of({"corrupt": {"count": 0}}), role_of({"corrupt": {"count": 2}})
    ('candidate', 'corrupted')
    """
    if settings.get("permute"):
        return "permuted"
    return "corrupted" if (settings.get("corrupt") or {}).get("count") else "candidate"


def ending(setting: str, value: Any) -> str:
    """What a varied value adds to its family's name."""
    return f"_k{value}" if setting == SPOILED_GENES else f"_{value}"
