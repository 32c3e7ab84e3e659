"""Optimise a kernel once, as a whole.

Left alone, Numba wraps each function for Python, optimises it and makes machine code of it, then does the last two
again inside each of its callers. Here a function that a kernel calls is only translated to LLVM's code, as a *piece*.
A function that Python calls is a *whole*: it is linked with its pieces, optimised and cached.

This builds on Numba's internal classes. `tests/package/test_compilation.py` checks what it assumes of them.
"""

# mypy: allow-subclassing-any

import gc
from functools import cached_property
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding as llvm  # type: ignore[import-untyped]
from numba.core import compiler
from numba.core.caching import FunctionCache, NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.environment import lookup_environment
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.typed_passes import NopythonRewrites
from numba.core.types.misc import unliteral
from numba.core.untyped_passes import InlineClosureLikes, WithLifting

from coverdrone.core.by_address import ByAddress, passed_as

_OBJECTS_PER_COLLECTION = 100_000  # at Python's own 700, collecting garbage is a tenth of a compilation
_OURS = "_ZN10coverdrone"  # how the names of this package's functions begin in LLVM
# A kernel has no `with`, comprehension or arithmetic on whole arrays, and looking for them takes a tenth of the time.
_NEEDLESS_PASSES = WithLifting, InlineClosureLikes, NopythonRewrites


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: llvm.ModuleRef) -> None:
        """Not one by one."""


class _Piece(_Library):
    def finalize(self) -> None:
        self._finalized = True


class _Whole(_Library):
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:  # how Numba marks what it has linked in
                function.linkage = llvm.Linkage.internal
                # LLVM would inline whatever has one caller, and is many times slower on the huge function that results.
                if function.name.startswith(_OURS) and b"alwaysinline" not in b"".join(function.attributes):
                    function.add_function_attribute("noinline")
        optimiser, builder = self.codegen._module_pass_manager()
        # Most of Numba's code only moves values about. Dropping that first keeps a build with NUMBA_OPT=0 small too.
        pruner = llvm.create_new_module_pass_manager()
        pruner.add_sroa_pass()
        pruner.add_instruction_combine_pass()
        pruner.add_dead_arg_elimination_pass()
        pruner.run(self._final_module, builder)
        optimiser.run(self._final_module, builder)

    def _finalize_specific(self) -> None:
        super()._finalize_specific()
        # A piece needs its Python environment in order to `print`.
        for variable in self._final_module.global_variables:
            if environment := lookup_environment(variable.name):
                self.codegen.set_env(variable.name, environment)


_SIGNATURES: dict[tuple[Any, ...], Any] = {}


class _RememberingContext:
    """Numba's typing context, which would work out the type of each `a + b` from nothing, and several times over."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        call = function, *arguments, *dict(keywords).items()
        if not _SIGNATURES.get(call):
            _SIGNATURES[call] = self._context.resolve_function_type(function, arguments, keywords)
        return _SIGNATURES[call]


class _PieceCompiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        state = self.state
        state.library = _Piece(state.targetctx.codegen(), state.func_id.func_qualname)
        state.typingctx = _RememberingContext(state.typingctx)
        state.flags.no_compile = state.flags.no_cpython_wrapper = state.flags.no_cfunc_wrapper = True
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [each for each in pipeline.passes if each[0] not in _NEEDLESS_PASSES]
        pipeline.finalize()
        return [pipeline]


class _WholeCompiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        state = self.state
        state.library = _Whole(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        state.args = tuple(map(passed_as, state.args))
        return super().define_pipelines()


class _Pieces(CPUDispatcher):
    """A function's piece for each list of argument types."""

    def add_overload(self, result: Any) -> None:
        # A piece has linked nothing in, so its caller has to. With no machine code, it is known by its descriptor.
        libraries = dict.fromkeys([result.library, *result.library._linking_libraries])
        self.targetctx.insert_user_function(result.fndesc, result.fndesc, libraries)
        self.overloads[tuple(result.signature.args)] = result._replace(entry_point=result.fndesc)


class _Cache(FunctionCache):
    def __init__(self, function: Any, folder: Path) -> None:
        # Numba reads the folder here. The host program's own setting is put back.
        host_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = host_folder

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that it can compile, which is a large part of a short command's time."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class Compiled(CPUDispatcher):
    """What `numba.njit` returns, but a whole to Python and a piece to compiled code. CUDA reads only its source."""

    _cache: Any

    def __init__(self, function: Any, options: dict[str, Any], cache_folder: Path | None) -> None:
        super().__init__(function, {}, options, _WholeCompiler)
        self._cache_folder = cache_folder

    @cached_property
    def _pieces(self) -> _Pieces:
        return _Pieces(self.py_func, {}, self.targetoptions, _PieceCompiler)

    @global_compiler_lock  # type: ignore[untyped-decorator]
    def compile(self, signature: Any) -> Any:
        if self._cache_folder and isinstance(self._cache, NullCache):  # only now, since few functions are ever wholes
            self._cache = _Cache(self.py_func, self._cache_folder)
        thresholds = gc.get_threshold()
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        try:
            return super().compile(signature)
        finally:
            gc.set_threshold(*thresholds)

    def add_overload(self, result: Any) -> None:
        """Python finds it by the types of the values that it passes."""
        arguments = [kind.fields if isinstance(kind, ByAddress) else kind for kind in result.signature.args]
        super().add_overload(result._replace(signature=result.signature.replace(args=tuple(arguments))))

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Numba would make a piece for each constant that is passed, which LLVM can fold by itself."""
        return self._pieces.get_call_template(tuple(map(unliteral, arguments)), keywords)

    def get_overload(self, signature: Any) -> Any:
        return self._pieces.get_overload(signature)

    def __reduce__(self) -> str:
        """By name, as a plain function is. Otherwise a closure over one is never found in the cache."""
        return str(self.__qualname__)
