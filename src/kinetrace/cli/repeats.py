"""Refuses an option that takes one value and is given twice. Typer would keep the last without a word."""

import os
import re
from collections import Counter
from itertools import zip_longest
from typing import Any

from typer.core import TyperCommand, TyperOption


class RefusingRepeats(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        args = _with_follow_count(args)
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        rest = super().parse_args(ctx, args)  # First, so that --help still answers.
        for option, times in Counter(given).items():
            if times > 1 and _holds_one_value(option) and not ctx.resilient_parsing:
                names = " / ".join([*option.opts, *option.secondary_opts])
                ctx.fail(f"{names} is given {times} times, but only one can apply. Give it once.")
        return rest


def _with_follow_count(args: list[str]) -> list[str]:
    """Typer needs a value for each option. What follows --follow is its value if it is a number or names."""
    filled = []
    for word, following in zip_longest(args, args[1:], fillvalue=""):
        is_value = re.fullmatch(r"-?\d+", following) or ("," in following and not os.path.exists(following))  # noqa: PTH110
        filled.append("--follow=1" if word == "--follow" and not is_value else word)
    return filled


def _holds_one_value(option: object) -> bool:
    """A switch says the same each time, unless it has an opposite."""
    return (
        isinstance(option, TyperOption) and not option.multiple and (not option.is_flag or bool(option.secondary_opts))
    )
