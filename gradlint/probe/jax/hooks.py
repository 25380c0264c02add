"""The places where JAX is patched. What is traced without a watcher still gets its marks."""

from __future__ import annotations

import inspect
import operator
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial, update_wrapper, wraps
from types import MethodType
from typing import Any

import jax
from jax.tree_util import tree_flatten, tree_leaves

from ..stacks import here, is_users
from ..watching import active
from . import marks, private
from .window import Program

Function = Callable[..., Any]
_jit, _value_and_grad = jax.jit, jax.value_and_grad
_call_compiled = jax.stages.Compiled.__call__
_TRANSFORMS = ("jit", "grad", "value_and_grad", "vmap", "pmap")
_MOST_PROGRAMS = 256
_SOURCE = "_gradlint_source"
"""The attribute in which a stage of compiling ahead of time keeps its jitted function."""


class _Tracing:
    depth = 0
    """How many differentiations are under way. Only the outermost is a step."""
    marked: Counter[int] = Counter()  # noqa: RUF012
    total = 0

    @classmethod
    def count(cls, keys: Any) -> None:
        for key in keys:
            cls.marked[key] += 1
            cls.total += 1


def install() -> None:
    originals = {name: getattr(jax, name) for name in _TRANSFORMS}
    jax.jit = wraps(_jit)(_watched_jit)
    jax.value_and_grad = wraps(_value_and_grad)(_watched_value_and_grad)
    jax.grad = wraps(jax.grad)(_watched_grad)
    jax.vmap, jax.pmap = _mapping(jax.vmap, jax.vmap), _mapping(jax.pmap, jax.vmap)
    jax.stages.Lowered.compile = _compiling(jax.stages.Lowered.compile)
    jax.stages.Compiled.__call__ = _watched_compiled
    for primitive in private.LOOPS:
        primitive.impl = partial(_loop, primitive, primitive.impl)
    private.after_first_calls(_first_call)
    private.after_each_call(_later_call)
    _catch_up(originals)


def _catch_up(originals: dict[str, Any]) -> None:
    """Reach what was imported or jitted before a `watch()`, as in a notebook's earlier cells."""
    for module_name, module in list(sys.modules.items()):
        names = getattr(module, "__dict__", {})
        if module_name.partition(".")[0] in ("jax", __name__.partition(".")[0]):
            continue
        for name, original in originals.items():
            if names.get(name) is original:
                names[name] = getattr(jax, name)
        if module_name == "__main__" or is_users(str(names.get("__file__") or "<none>")):
            for name, value in list(names.items()):
                options = private.options_of(value)
                code = getattr(inspect.unwrap(value), "__code__", None) if options else None
                if options and code and is_users(code.co_filename):
                    value.clear_cache()  # It was traced without marks.
                    names[name] = _Jitted(value, options)


def _watcher() -> Any:
    """Return the watcher, if values are concrete and the call is the script's own."""
    watcher = active("jax")
    return watcher if watcher and not watcher.is_busy and private.is_top_level() else None


def _first_call(jaxpr: Any, inputs: Any, outputs: Any) -> None:
    if watcher := _watcher():
        watcher.note(jaxpr, list(inputs), list(outputs))


def _later_call(function: Any, args: Any, kwargs: Any, outputs: Any) -> None:
    if (watcher := active("jax")) and not watcher.is_busy:
        watcher.note(function, (args, kwargs), outputs)


def _watched_jit(fun: Any = None, **options: Any) -> Any:
    if fun is None:
        return partial(_watched_jit, **options)
    return _Jitted(_jit(fun, **options), options)


class _Jitted:
    def __init__(self, jitted: Any, options: dict[str, Any]) -> None:
        update_wrapper(self, jitted)
        vars(self).pop("lower", None)  # In older releases it is copied, and would hide the method.
        self.__wrapped__ = getattr(jitted, "__wrapped__", jitted)
        self.jitted = self.run = jitted
        self.options = options
        self._static = private.static_arguments(jitted, options)
        self._donates = any(
            options.get(it) not in (None, ()) for it in ("donate_argnums", "donate_argnames")
        )
        self._keys: set[int] = set()
        """The gradients that it has been seen to take."""
        self._is_new = True
        self._last: Program | None = None
        self._programs: dict[object, Program] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__["jitted"], name)

    def __get__(self, owner: Any, kind: Any = None) -> Any:
        return self if owner is None else MethodType(self, owner)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.itemgetter(0), ((self.jitted,),)

    def __repr__(self) -> str:
        return repr(self.jitted)

    def lower(self, *args: Any, **kwargs: Any) -> Any:
        lowered = self.jitted.lower(*args, **kwargs)
        positions = sorted(at % len(args) for at in self._static[0] if -len(args) <= at < len(args))
        named = {name: kwargs[name] for name in self._static[1] if name in kwargs}
        setattr(lowered, _SOURCE, (self, [(at, args[at]) for at in positions], named))
        return lowered

    def dynamic(self, args: Any, kwargs: Any) -> tuple[Any, Any]:
        positions = {each % len(args) for each in self._static[0] if -len(args) <= each < len(args)}
        return (
            tuple(each for index, each in enumerate(args) if index not in positions),
            {name: each for name, each in kwargs.items() if name not in self._static[1]},
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        watcher, before = _watcher(), _Tracing.total
        if watcher is None:
            marked = _Tracing.marked.copy()
            result = self.run(*args, **kwargs)
            self._keys.update(_Tracing.marked - marked if _Tracing.total != before else ())
            _Tracing.count(self._keys if _Tracing.total == before else ())
            return result
        step = None
        if self._keys or self._donates:
            step = self._prepare(watcher, args, kwargs)
            watcher.is_busy = step is not None
            try:
                result = self.run(*args, **kwargs)
            finally:
                watcher.is_busy = False
        else:
            result = self.run(*args, **kwargs)
            if _Tracing.total != before or self._is_new:
                self._is_new = False
                step = self._prepare(watcher, args, kwargs)
        if step is not None:
            with watcher.session:
                watcher.stepped(*step, result)
        return result

    def _prepare(self, watcher: Any, args: Any, kwargs: Any) -> tuple[Any, ...] | None:
        """Return the program of a call that takes a gradient, its inputs, and which are fresh."""
        try:
            leaves, structure = tree_flatten((args, kwargs))
            inputs, fresh = watcher.window.inputs(leaves)
            # What the last program made has the shapes that it had the last time.
            shapes = [(index, getattr(leaves[index], "shape", None)) for index in fresh]
            quick = structure, self._last, *shapes, *self._static_values(args, kwargs)
            if quick not in self._programs:
                if len(self._programs) > _MOST_PROGRAMS:
                    self._programs.clear()
                every = [getattr(each, "shape", None) for each in leaves]
                key = structure, *every, *self._static_values(args, kwargs)
                if key not in self._programs:
                    private.trace(self.jitted, args, kwargs)
                    with watcher.session:
                        self._programs[key] = Program(self, args, kwargs)
                self._programs[quick] = self._programs[key]
        except Exception:  # The call itself is about to raise the same.
            return None
        program = self._last = self._programs[quick]
        trains = bool(program.plan.evaluations)
        if not program.donated.isdisjoint(fresh):
            with watcher.busy(), watcher.session:
                watcher.window.spare(program, leaves)
                program.protected(inputs, fresh if trains else ())
        self._keys.update(program.plan.evaluations)
        return (program, inputs, fresh) if trains else None

    def _static_values(self, args: Any, kwargs: Any) -> list[Any]:
        positions, names = self._static
        if not positions and not names:
            return []
        return [*(args[at] for at in positions if at < len(args)), *map(kwargs.get, names)]


def _compiling(compile: Function) -> Function:
    @wraps(compile)
    def compiling(lowered: Any, *args: Any, **kwargs: Any) -> Any:
        compiled = compile(lowered, *args, **kwargs)
        if source := getattr(lowered, _SOURCE, None):
            function = _Jitted(source[0].jitted, source[0].options)

            def run(*args: Any, **kwargs: Any) -> Any:
                args, kwargs = function.dynamic(args, kwargs)
                return _call_compiled(compiled, *args, **kwargs)

            function.run = run
            setattr(compiled, _SOURCE, (function, *source[1:]))
        return compiled

    return compiling


@wraps(_call_compiled)
def _watched_compiled(compiled: Any, *args: Any, **kwargs: Any) -> Any:
    """It is called without the static arguments, which a replay needs."""
    if not hasattr(compiled, _SOURCE):
        return _call_compiled(compiled, *args, **kwargs)
    function, placed, named = getattr(compiled, _SOURCE)
    every = list(args)
    for position, value in placed:
        every.insert(position, value)
    return function(*every, **kwargs, **named)


def _watched_value_and_grad(
    fun: Function, argnums: Any = 0, has_aux: bool = False, *rest: Any, **options: Any
) -> Function:
    evaluate = _value_and_grad(fun, argnums, has_aux, *rest, **options)

    def differentiated(args: Any, kwargs: Any) -> Any:
        _Tracing.depth += 1
        try:
            return evaluate(*args, **kwargs)
        finally:
            _Tracing.depth -= 1

    def marked(key: int, args: Any, kwargs: Any) -> Any:
        _Tracing.count([key])
        places = [argnums] if isinstance(argnums, int) else argnums
        marks.mark([args[it] for it in places if -len(args) <= it < len(args)], marks.WEIGHT, key)
        value, gradients = differentiated(args, kwargs)
        loss = marks.mark(value[0] if has_aux else value, marks.LOSS, key)
        return (loss, value[1]) if has_aux else loss, marks.mark(gradients, marks.GRADIENT, key)

    @wraps(evaluate)
    def watched(*args: Any, **kwargs: Any) -> Any:
        if _Tracing.depth:
            return evaluate(*args, **kwargs)
        key, watcher = marks.key_of(fun, here()), _watcher()
        if watcher is None or _has_tracers((args, kwargs)):
            return marked(key, args, kwargs)

        def checked(result: Any) -> tuple[Any, Any]:
            return result[0][0] if has_aux else result[0], result[1]

        with watcher.busy():
            result = differentiated(args, kwargs)
        if not _has_tracers(result):
            with watcher.session:
                loss, gradients = checked(result)
                again = lambda: checked(marked(key, args, kwargs))  # noqa: E731
                watcher.evaluated(again, [loss], tree_leaves(gradients), Counter([key]))
        return result

    return watched


def _watched_grad(
    fun: Function, argnums: Any = 0, has_aux: bool = False, *rest: Any, **options: Any
) -> Function:
    evaluate = _watched_value_and_grad(fun, argnums, has_aux, *rest, **options)

    @wraps(evaluate)
    def watched(*args: Any, **kwargs: Any) -> Any:
        value, gradients = evaluate(*args, **kwargs)
        return (gradients, value[1]) if has_aux else gradients

    return watched


def _has_tracers(values: Any) -> bool:
    return any(isinstance(each, jax.core.Tracer) for each in tree_leaves(values))


def _mapping(transform: Function, vmap: Function) -> Function:
    """Watch a `vmap` or a `pmap` that is outside `jit`. Both are replayed as a `vmap`."""

    @wraps(transform)
    def mapping(fun: Function, *rest: Any, **options: Any) -> Any:
        mapped = transform(fun, *rest, **options)
        counts: Counter[int] = Counter()

        def again(args: Any, kwargs: Any) -> Any:
            if transform is vmap:
                return mapped(*args, **kwargs)
            axes = {
                name: options[name]
                for name in ("in_axes", "out_axes", "axis_name")
                if name in options
            }
            axes.update({"axis_name": rest[0]} if rest else {})
            return vmap(fun, **axes)(*jax.device_get(args), **kwargs)

        @wraps(mapped)
        def watched(*args: Any, **kwargs: Any) -> Any:
            watcher = _watcher()
            if watcher is None:
                return mapped(*args, **kwargs)
            before = _Tracing.marked.copy()
            result = mapped(*args, **kwargs)
            counts.update(key for key in _Tracing.marked - before if key not in counts)
            if counts and not _has_tracers(result):
                with watcher.session:
                    watcher.evaluated(partial(again, args, kwargs), [], tree_leaves(result), counts)
            return result

        for name in ("lower", "trace"):
            if hasattr(mapped, name):
                setattr(watched, name, getattr(mapped, name))
        return watched

    return mapping


def _loop(primitive: Any, evaluate: Function, *inputs: Any, **params: Any) -> Any:
    """A `scan` or a `while_loop` outside `jit` is compiled all the same."""
    results = evaluate(*inputs, **params)
    if _Tracing.total and (watcher := _watcher()):
        with watcher.session:
            if counts := marks.of_equation(primitive, params):
                watcher.evaluated(lambda: primitive.bind(*inputs, **params), [], results, counts)
    return results
