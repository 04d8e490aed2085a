"""Write the commands' reference from their `--help`, with each shared option once."""

from collections import defaultdict

import click

from featreport.cli import main

MARK = "<!-- docs/tools/refresh.py writes the rest from --help. -->\n"
SHARED = 3  # An option of so many commands is listed once, at the end.


def with_help(page: str) -> str:
    contexts = {
        name: click.Context(command, info_name=name) for name, command in main.commands.items()
    }
    takers = defaultdict(list)
    for name, context in sorted(contexts.items()):
        for option in context.command.params:
            if isinstance(option, click.Option) and (record := option.get_help_record(context)):
                takers[record].append(name)
    shared = defaultdict(list)
    for record, names in takers.items():
        if len(names) >= SHARED:
            shared[tuple(names)].append(record)

    parts = []
    for name, context in sorted(contexts.items()):
        command = context.command
        usage = " ".join(["featreport", name, *command.collect_usage_pieces(context)])
        own = [each for each, names in takers.items() if name in names and len(names) < SHARED]
        about = " ".join(command.help.split())
        parts += [f"## `{name}`", f"`{usage}`", about, *([_table(own)] if own else [])]
    parts.append("## Shared options")
    for names, records in sorted(shared.items(), key=lambda group: -len(group[0])):
        others = [name for name in sorted(contexts) if name not in names]
        if len(others) < SHARED:
            whom = f"every command but {_listed(others)}" if others else "every command"
        else:
            whom = _listed(names)
        parts += [f"For {whom}:", _table(records)]
    return page[: page.index(MARK)] + "\n".join([MARK, "\n\n".join(parts)]) + "\n"


def _listed(names) -> str:
    *first, last = (f"`{name}`" for name in names)
    return f"{', '.join(first)} and {last}" if first else last


def _table(records: list[tuple[str, str]]) -> str:
    rows = (
        f"| `{flags.replace('|', '/')}` | {' '.join(text.split())} |" for flags, text in records
    )
    return "\n".join(["| Option | Does |", "|---|---|", *rows])
