"""Lays out `--help`: examples first, then the arguments, the main flags, and the other flags in groups."""

from inspect import cleandoc
from typing import TYPE_CHECKING

from typer.core import TyperArgument, TyperGroup, TyperOption

from fastnb.cli._help_contents import EXAMPLES, flag_groups

if TYPE_CHECKING:
    from typer._click.core import Command, Context
    from typer._click.formatting import HelpFormatter

VALUE_NAMES = {"int": "N", "float": "X"}
NAME_WIDTH = 26
FIXED_HYPHEN = "\N{NON-BREAKING HYPHEN}"  # stands in for a hyphen while text is wrapped, to keep names whole


def write_help(command: "Command", ctx: "Context", formatter: "HelpFormatter") -> None:
    """Write the help of a command, or of `fastnb` itself."""
    name = "fastnb" if isinstance(command, TyperGroup) else str(command.name)
    formatter.write_text(cleandoc(command.help or ""))
    with formatter.section("Examples"):
        for purpose, line in EXAMPLES[name].items():
            formatter.write(f"  # {purpose}\n  {line}\n")  # never wrapped, so that it can be copied
    formatter.write_paragraph()
    formatter.write_usage(ctx.command_path, " ".join(command.collect_usage_pieces(ctx)))

    parameters = command.get_params(ctx)
    sections = {
        "Arguments": [
            (str(each.metavar), _describe_parameter(each))
            for each in parameters
            if isinstance(each, TyperArgument)
        ]
    }
    if isinstance(command, TyperGroup):
        sections["Commands"] = [
            (own_name, (own.help or "").partition("\n")[0]) for own_name, own in command.commands.items()
        ]
    options = {each.opts[0]: each for each in parameters if isinstance(each, TyperOption)}
    groups = {
        title: [options.pop(flag) for flag in flags if flag in options]
        for title, flags in flag_groups(name).items()
    }
    for title, group in {
        "Main options" if any(groups.values()) else "Options": list(options.values()),
        **groups,
    }.items():
        sections[title] = [(_spell_option(each), _describe_parameter(each)) for each in group]
    for title, rows in sections.items():
        if rows:
            with formatter.section(title):
                formatter.write_dl([(key, text.replace("-", FIXED_HYPHEN)) for key, text in rows], NAME_WIDTH)
    formatter.buffer[:] = [piece.replace(FIXED_HYPHEN, "-") for piece in formatter.buffer]


def _spell_option(option: TyperOption) -> str:
    """Return an option's flags and the name of its value, such as `-o, --output MODEL`."""
    flags = ", ".join(sorted(option.opts, key=len) + option.secondary_opts)
    return flags if option.is_flag else f"{flags} {option.metavar or _value_name(option)}"


def _value_name(option: TyperOption) -> str:
    """Return a placeholder for a value's type, which the oldest supported Typer keeps in a type object."""
    return VALUE_NAMES.get(
        vars(option)["type"].name if "type" in vars(option) else option.bare_type(), "NAME"
    )


def _describe_parameter(parameter: TyperArgument | TyperOption) -> str:
    """Return a parameter's help text, followed by its default or by the word that it is required."""
    text, default = parameter.help or "", parameter.default
    if parameter.required:
        return f"{text} Required." if isinstance(parameter, TyperOption) else text
    if isinstance(parameter.show_default, str):
        default = parameter.show_default
    return text if default is None or default is False else f"{text} Default: {default}."
