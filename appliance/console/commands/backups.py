"""Backups, as text that can be saved from a terminal and pasted into one."""

from __future__ import annotations

from appliance.console.command import Ask, Data, Group, Steps
from appliance.control.operation import Control
from appliance.errors import UserError

GROUP = Group("Backups")


@GROUP.command("backup", "print the config with its files, to keep")
def backup(control: Control) -> Steps:
    """It holds passwords and keys, so keep it safe. From a shell: tipring console backup > box.backup"""
    from appliance.control.backups import make_backup

    yield Data(made := make_backup(control))
    yield made.text.rstrip()


@GROUP.command("restore", "paste in a backup, of this box or another")
def restore(control: Control) -> Steps:
    """The box keeps its own name, state_dir, [console] and [web]. From a shell: (echo restore; cat box.backup) |
    tipring console"""
    from appliance.control.backup_file import END, MAX_CHARACTERS, TOO_LARGE
    from appliance.control.backups import restore_backup

    yield "Paste it now, or press Ctrl-C."
    lines, size = [""], 0
    while END not in lines[-1]:
        lines.append((yield Ask("", secret=True)))
        if (size := size + len(lines[-1]) + 1) > MAX_CHARACTERS:
            raise UserError(TOO_LARGE)
    yield Data(restored := restore_backup(control, "\n".join(lines)))
    yield f"Restored the config of {restored.made_on}, and saved it."
    yield from (f"  with {name}" for name in restored.files)
    yield from (f"What it replaced is in {path}" for path in restored.replaced)
