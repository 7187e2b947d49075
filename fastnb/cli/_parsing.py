"""Adjusts Typer, so that help shows no Python types and a repeated flag cannot override itself."""

from collections import Counter
from typing import TYPE_CHECKING

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

if TYPE_CHECKING:
    from typer._click.core import Context, Parameter

VALUE_NAMES = {"int": "N", "float": "X"}


def _type_name(option: TyperOption) -> str:
    """Return the name of an option's type, which the oldest supported Typer keeps in a type object."""
    return vars(option)["type"].name if "type" in vars(option) else option.bare_type()


def _hide_python_types(parameters: list["Parameter"]) -> list["Parameter"]:
    """Replace the Python types that help would show for these parameters with plain placeholders."""
    for parameter in parameters:
        if not isinstance(parameter, TyperOption):
            # Typer has no setting that hides an argument's type.
            parameter.display_type_rich = lambda ctx: ""  # type: ignore[attr-defined]
        elif parameter.metavar is None:
            parameter.metavar = "" if parameter.is_flag else VALUE_NAMES.get(_type_name(parameter), "NAME")
    return parameters


class PlainCommand(TyperCommand):
    """A command whose help shows no Python types, and which refuses two values for one flag."""

    def parse_args(self, ctx: "Context", args: list[str]) -> list[str]:
        """Parse the command's arguments, after refusing a flag that was repeated with different values."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, n_uses in Counter(given).items():
            if n_uses > 1 and isinstance(option, TyperOption) and not option.multiple:
                self._refuse_different_values(ctx, option, args)
        return super().parse_args(ctx, args)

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

    def get_params(self, ctx: "Context") -> list["Parameter"]:
        return _hide_python_types(super().get_params(ctx))


class PlainGroup(TyperGroup):
    """A group of commands whose help shows no Python types."""

    def get_params(self, ctx: "Context") -> list["Parameter"]:
        return _hide_python_types(super().get_params(ctx))
