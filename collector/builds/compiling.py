"""Compiles in parallel, and keeps each binary under the hash of everything that made it."""

import contextlib
import difflib
import functools
import os
import re
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from collector.benchmarks.host_program import HOST_FILE
from collector.benchmarks.plan import Plan, PlannedVariant
from collector.builds.caching import cached_folder
from collector.builds.leaving_out import without_unreached_code
from collector.builds.sources import Sources, write_files
from collector.model.errors import CompileError
from collector.model.manifest import Resources
from collector.store.project import Project
from collector.toolchain import process
from collector.toolchain.clang.discovery import NoToolchainError, user_cache
from collector.toolchain.toolkit import Compiler

BINARY = "app"
MIN_COMPILE_TIMEOUT_S = 300
_DIAGNOSTICS = "compiler.log"
_OUTSIDE_FILES = ("-isystem", "-include", "-L")
_NEEDS_CLANG = (
    "If the error is in code that the kernel never uses, run `collect setup`: "
    "with its clang, such code is left out."
)
T = TypeVar("T")


@dataclass(frozen=True)
class Build:
    binary: Path
    sources: Sources
    command: tuple[str, ...]
    resources: tuple[Resources, ...]


def in_parallel(jobs: Sequence[Callable[[], T]]) -> list[T]:
    pool = ThreadPoolExecutor(process.usable_cpus())
    try:
        return [future.result() for future in [pool.submit(job) for job in jobs]]
    except BaseException:
        # That stops every thread's tools, and a job that fails within another must not.
        is_outermost = threading.current_thread() is threading.main_thread()
        with process.interrupting_other_threads() if is_outermost else contextlib.nullcontext():
            pool.shutdown(cancel_futures=True)
        raise
    finally:
        pool.shutdown()


@contextlib.contextmanager
def build_cache(project: Project | None) -> Iterator[Path]:
    """The project's build cache, or the user's if there is no project."""
    if project:
        yield project.scratch("builds")
    else:
        yield user_cache()


def resolved_flags(plan: Plan, sources: Sources) -> list[str]:
    """The flags, with relative -L paths resolved against the benchmark's folder."""
    return [
        flag[:2] + str(plan.definition.folder / flag[2:]) if flag[:2] == "-L" and flag[2:] else flag
        for flag in sources.flags
    ]


def build_for_gpu(
    plan: Plan,
    variant: PlannedVariant,
    sources: Sources,
    compiler: Compiler,
    arch: str,
    cache: Path,
    timeout: float,
    log: Path | None,
) -> Build:
    """Builds the whole file. If that fails, builds only the code that the kernel uses."""
    flags = [*resolved_flags(plan, sources), *compiler.link_flags]
    argv = compiler.command(arch, flags, sources.entry, BINARY)
    settings = [*argv, compiler.version, *(os.environ.get(n, "") for n in compiler.variables)]
    # Files that these flags bring in are not hashed, so such a build is never reused.
    if any(flag.startswith(_OUTSIDE_FILES) for flag in flags):
        settings.append(uuid.uuid4().hex)

    def compile_in(folder: Path, files: Sources) -> None:
        write_files(folder, files.compiled)
        outcome = process.run(
            argv, cwd=folder, timeout=max(timeout, MIN_COMPILE_TIMEOUT_S), log=log
        )
        if not outcome.ok or not (folder / BINARY).is_file():
            said = _at_the_users_lines(outcome.text, sources)
            raise replace(outcome, stdout=b"", stderr=said.encode()).error(
                f"{plan.definition.name}/{variant.name} did not compile: "
                f"{compiler.path.name} {outcome.ending}.",
                host_program_hint(outcome.text) or compiler.remedy(outcome.text, variant.is_cuda),
                CompileError,
            )
        (folder / _DIAGNOSTICS).write_text(outcome.text, "utf-8")

    def build(files: Sources) -> Build:
        fill = functools.partial(compile_in, files=files)
        folder = cached_folder(cache, files.digest(*settings), fill)
        recorded = compiler.command(arch, files.flags, files.entry, BINARY)
        resources = compiler.resources((folder / _DIAGNOSTICS).read_text("utf-8"))
        return Build(folder / BINARY, files, (compiler.path.name, *recorded[1:]), resources)

    try:
        return build(sources)
    except CompileError as error:
        try:
            smaller = without_unreached_code(sources, is_cuda=variant.role == "original")
        except NoToolchainError:
            raise CompileError(error.cause, f"{error.remedy} {_NEEDS_CLANG}".strip()) from None
        if smaller is None:
            raise
    return build(smaller)


def _at_the_users_lines(diagnostics: str, sources: Sources) -> str:
    """Moves each place in hipify's output to the CUDA file and the line that it came from."""

    def moved(place: re.Match[str]) -> str:
        name, line = os.path.normpath(place[1]), int(place[2]) - 1
        is_main = name == sources.roles["compiled"]
        origin = sources.roles.get("cuda", "") if is_main else f"cuda/{name}"
        if origin not in sources.history:
            return place[0]
        ours, theirs = sources.compiled[name].split(b"\n"), sources.history[origin].split(b"\n")
        for _, start, end, first, last in difflib.SequenceMatcher(None, ours, theirs).get_opcodes():
            if start <= line < end:
                # hipify adds its include above a line that it changes, so count from the end.
                return f"{origin.removeprefix('cuda/')}:{max(first + 1, last - (end - line) + 1)}:"
        return place[0]

    return re.sub(r"(?m)^([^:\n]+):(\d+):(?=.*\b(?:error|note):)", moved, diagnostics)


def host_program_hint(diagnostics: str) -> str:
    """Points at benchmark.toml if the first error is in the generated host program."""
    first = next((line for line in diagnostics.splitlines() if "error" in line), "")
    if HOST_FILE not in first and "ke_harness.h" not in first:
        return ""
    return "Check that `kernel` and each [[arg]] in benchmark.toml match the kernel's signature."
