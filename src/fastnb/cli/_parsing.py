"""Adjusts Typer, so that help starts with examples and a repeated flag cannot override itself."""

from collections import Counter
from typing import TYPE_CHECKING

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

if TYPE_CHECKING:
    from typer._click.core import Context
    from typer._click.formatting import HelpFormatter


class PlainCommand(TyperCommand):
    """A command whose help starts with examples, and which refuses two values for one flag."""

    def parse_args(self, ctx: "Context", args: list[str]) -> list[str]:
        """Parse the command's arguments, after refusing a flag that was repeated with different values."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, n_uses in Counter(given).items():
            if n_uses > 1 and isinstance(option, TyperOption) and not option.multiple:
                self._refuse_different_values(ctx, option, args)
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: "Context") -> list[str]:
        """Return the words of the usage line, without the braces that Typer puts around required ones."""
        return [piece.replace("{", "").replace("}", "") for piece in super().collect_usage_pieces(ctx)]

    def _refuse_different_values(self, ctx: "Context", option: TyperOption, args: list[str]) -> None:
        """Refuse a flag that takes one value and was given two, of which typer would keep the last."""
        option.multiple = True
        try:
            values = self.make_parser(ctx).parse_args(list(args))[0][option.name]
        finally:
            option.multiple = False
        if len(set(values)) > 1:
            hint = " / ".join(option.opts + option.secondary_opts)
            cause = "give only one of them." if option.is_flag else "it was given twice, and takes one value."
            if option.name == "as_label":
                cause += " Train on one class, then add the next with --update."
            raise typer.BadParameter(cause, ctx, param_hint=hint)

    def format_help(self, ctx: "Context", formatter: "HelpFormatter") -> None:
        from fastnb.cli._help import write_help

        write_help(self, ctx, formatter)


class PlainGroup(TyperGroup):
    """A group of commands whose help starts with examples."""

    def format_help(self, ctx: "Context", formatter: "HelpFormatter") -> None:
        from fastnb.cli._help import write_help

        write_help(self, ctx, formatter)
