"""Python functions that rules can call."""

import functools
import inspect
import types
import typing
from collections.abc import Callable, Iterable, Sequence
from typing import Any


class Function:
    """A function for `functions=[…]`, which can still be called as before. Only `measure` and `resolver` make one."""

    def __init__(self, body: Callable[..., Any], name: str | None, *, is_resolver: bool) -> None:
        functools.update_wrapper(self, body, updated=())
        self.name: str = name or getattr(body, "__name__", "")
        """What rules call it, ignoring case and `_`."""
        if not self.name.isidentifier():
            raise TypeError(f"{body!r} has no name that rules could call; give it one with `name=`")
        signature = inspect.signature(body, eval_str=True)
        required = [
            own.annotation
            for own in signature.parameters.values()
            if own.default is own.empty and own.kind in (own.POSITIONAL_ONLY, own.POSITIONAL_OR_KEYWORD)
        ]
        self._body, self._is_resolver = body, is_resolver
        self._parameters = [self._type(own, "list str" if is_resolver else "str") for own in required]
        if is_resolver:
            if len(required) != 1 or not self._parameters[0].startswith("list "):
                raise TypeError(f"the resolver `{self.name}` must take one list, such as `values: list[str]`")
            self._parameters = [self._parameters[0].removeprefix("list ")]
        self._result = self._type(signature.return_annotation, self._parameters[0] if is_resolver else "float")

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._body(*arguments, **named)

    def _type(self, annotation: Any, default: str) -> str:
        origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
        known = [own for own in arguments if own is not type(None)]
        if annotation in (inspect.Signature.empty, Any):
            return default
        if annotation in (bool, int, float, str):
            return str(annotation.__name__)
        if origin in (typing.Union, types.UnionType) and len(known) == 1:
            return self._type(known[0], default)
        if origin in (list, Sequence, Iterable):
            return "list " + (self._type(known[0], "str") if known else "str")
        raise TypeError(f"`{self.name}` is annotated with {annotation!r}; rules have str, int, float, bool and lists")


def measure(body: Callable[..., Any], /, *, name: str | None = None) -> Function:
    """Makes a function of one row or one pair, such as a similarity, callable from rules.

    Its annotations say what its arguments are converted to, and what it gives. Without them it takes `str` and gives
    `float`. If an argument is null, the result is null and the function is not called.
    """
    return Function(body, name, is_resolver=False)


def resolver(body: Callable[..., Any], /, *, name: str | None = None) -> Function:
    """Makes a function of a list usable in `resolve`.

    It gets the candidates that are not null, in the order that breaks ties, and is not called if there are none.
    Without annotations it takes `list[str]`, and gives a value of the same type as the candidates.
    """
    return Function(body, name, is_resolver=True)


def declared(functions: Iterable[Function]) -> list[Function]:
    listed = list(functions)
    for function in listed:
        if not isinstance(function, Function):
            raise TypeError(f"{function!r} must go through `hil.measure` or `hil.resolver` to be in `functions`")
    return listed
