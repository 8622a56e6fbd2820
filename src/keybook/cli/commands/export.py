"""The `kb export` command."""

from keybook.cli.options import AllProjectsOption, CommandContext, KeyPrefixArgument
from keybook.cli.output import escape_control_characters, print_buffer, print_json, print_verbatim
from keybook.render import read
from keybook.render.buffer import TextBuffer


def run_export(
    ctx: CommandContext, key: KeyPrefixArgument = None, all_projects: AllProjectsOption = False
) -> None:
    """Print the memories as JSON Lines, which `kb import` reads.

    Example: kb export --all-projects > memories.jsonl
    """
    result = ctx.kb.export(key, all_projects=all_projects)
    if ctx.as_json:
        print_json(result)
    else:
        print_verbatim(escape_control_characters(result.json_lines()))
        buffer = TextBuffer().add_notes(result.notices)
        print_buffer(read.render_other_projects(buffer, result.other_projects), to_stderr=True)
