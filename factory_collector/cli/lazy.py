"""A group whose subcommands are imported only when they run, which keeps the queries quick."""

import gc
import importlib
from collections.abc import Mapping
from typing import Any

import click

from factory_collector.config import SECTIONS, config


class LazyGroup(click.Group):
    """``modules`` names each command's module, which defines it as NAME or NAME_command."""

    def __init__(self, *arguments: Any, modules: Mapping[str, str], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._modules = modules

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._modules:
            return None
        # Importing is most of a query's time, and what it makes is never garbage.
        gc.disable()
        module = importlib.import_module(self._modules[cmd_name])
        gc.freeze()
        gc.enable()
        command: click.Command = getattr(module, f"{cmd_name}_command", None) or getattr(module, cmd_name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if name in SECTIONS and command and not ctx.parent and not ctx.resilient_parsing and config().sections:
            from factory_collector.cli.defaults import defaults_for

            ctx.default_map = {name: defaults_for(name, command, ctx)}
        return name, command, rest
