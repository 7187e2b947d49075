"""Where the commands depart from typer: no Python types in help, and no flag that overrules itself."""

from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

VALUE_NAMES = {"int": "N", "float": "X"}


def _without_types(parameters: list[Any]) -> list[Any]:
    for parameter in parameters:
        if not isinstance(parameter, TyperOption):
            parameter.display_type_rich = lambda ctx: ""  # typer has no setting for an argument's type
        elif parameter.metavar is None:
            parameter.metavar = "" if parameter.is_flag else VALUE_NAMES.get(parameter.bare_type(), "NAME")
    return parameters


class PlainCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, n_uses in Counter(given).items():
            if n_uses > 1 and isinstance(option, TyperOption) and not option.multiple:
                self._refuse_different_values(ctx, option, args)
        return super().parse_args(ctx, args)

    def _refuse_different_values(self, ctx: Any, option: TyperOption, args: list[str]) -> None:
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

    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types(super().get_params(ctx))


class PlainGroup(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types(super().get_params(ctx))
