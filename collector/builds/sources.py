"""The exact files that are compiled for a variant, and the steps that they came through."""

import hashlib
import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from collector.benchmarks import loading
from collector.benchmarks.host_program import HARNESS, HOST_FILE, host_source
from collector.benchmarks.includes import is_toolkit_folder, split_include_flags, with_includes
from collector.benchmarks.loading import patch_of
from collector.benchmarks.plan import Plan, PlannedVariant
from collector.benchmarks.variants import ProgramVariant
from collector.builds.patches import apply_patch
from collector.toolchain.toolkit import Translator


@dataclass
class Sources:
    """A variant's files.

    `compiled` is what the compiler reads. `history` has the files as they were before hipify, a
    patch or a cut. `roles` maps a role, such as "host" or "patch", to a file's name.
    `origins` has the user's files that each name was made from, at any of those steps.
    """

    compiled: dict[str, bytes] = field(default_factory=dict)
    history: dict[str, bytes] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    origins: dict[str, list[Path]] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    hipify_command: tuple[str, ...] = ()

    @property
    def entry(self) -> str:
        """The file that holds main."""
        return self.roles.get("host") or self.roles["compiled"]

    @property
    def own_files(self) -> dict[str, bytes]:
        generated = (HOST_FILE, HARNESS.name)
        return {name: data for name, data in self.compiled.items() if name not in generated}

    def made_from(self, name: str) -> list[Path]:
        """The user's files whose text is in a file of `compiled` or `history`."""
        return self.origins.get(name if name in self.origins else name.partition("/")[2], [])

    def digest(self, *more: str) -> str:
        parts = [*more, *(f"{n} {hashlib.sha256(d).hexdigest()}" for n, d in self.compiled.items())]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:24]


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def gather(
    plan: Plan,
    variant: PlannedVariant,
    translator: Translator | None,
    timeout: float,
    log: Path | None,
) -> Sources:
    """Collects, translates and patches the files. With no `translator`, CUDA stays CUDA."""
    paths, flags = _staged(plan, variant)
    originals = {name: path.read_bytes() for name, path in paths.items()}
    main = next(iter(originals))
    origins = {name: [path] for name, path in paths.items()}
    sources = Sources(compiled=dict(originals), origins=origins, flags=flags)
    translator = translator if variant.is_cuda else None
    if translator:
        cuda, main = main, _translate(sources, originals, translator, timeout, log)
        origins[main] = [paths[cuda]]
    if variant.role != "original" and (patch := patch_of(plan.definition, variant.spec)):
        sources.history |= {
            f"hipify/{main}": sources.compiled[main],
            patch.name: patch.read_bytes(),
        }
        origins |= {patch.name: [patch], main: [*origins[main], patch]}
        sources.roles |= {"hipified": f"hipify/{main}", "patch": patch.name}
        sources.compiled[main] = apply_patch(sources.compiled[main], patch, translator is not None)
    if translator:
        _mend(sources, main, translator)
    if isinstance(variant.spec, ProgramVariant):
        sources.flags += [f"-D{name}={value}" for name, value in variant.defines.items()]
        sources.roles["compiled"] = main
        return sources
    sources.compiled[HOST_FILE] = host_source(plan, variant, main).encode()
    sources.compiled[HARNESS.name] = HARNESS.read_bytes()
    sources.roles |= {"compiled": main, "host": HOST_FILE}
    return sources


def _staged(plan: Plan, variant: PlannedVariant) -> tuple[dict[str, Path], list[str]]:
    """The source and its headers as the build folder holds them, and the flags that fit it."""
    assert variant.code
    definition, folders = plan.definition, loading.include_folders(plan.definition)
    paths = with_includes(definition.folder / variant.code, folders)
    searched = [f for f in folders if any(path.is_relative_to(f) for path in paths)]

    def place(path: Path) -> Path:
        return Path(os.path.normpath(definition.folder / loading.name_of(definition, path)))

    root = os.path.commonpath([*(place(path).parent for path in paths), *map(place, searched)])
    files = {place(path).relative_to(root).as_posix(): path for path in paths}
    flags = [f"-I{place(folder).relative_to(root).as_posix()}" for folder in searched]
    others = split_include_flags(plan.benchmark.flags)[1]
    if variant.role == "original":
        portable = [flag for flag in others if flag.startswith(("-D", "-U", "-std="))]
        return files, [*flags, *portable, *plan.benchmark.nvcc_flags]
    flags += [f"-I{folder}" for folder in folders if is_toolkit_folder(folder)]
    return files, flags + others


def _translate(
    sources: Sources,
    originals: dict[str, bytes],
    translator: Translator,
    timeout: float,
    log: Path | None,
) -> str:
    main = next(iter(originals))
    renamed = str(Path(main).with_suffix(".hip"))
    sources.compiled.clear()
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), originals)
        for name in originals:
            translation = translator.translate(Path(folder), name, timeout, log)
            sources.compiled[renamed if name == main else name] = translation.text
            sources.warnings += translation.warnings
            sources.hipify_command = sources.hipify_command or translation.command
    sources.history |= {f"cuda/{name}": data for name, data in originals.items()}
    sources.roles |= {"cuda": f"cuda/{main}", "hipified": renamed}
    return renamed


def _mend(sources: Sources, main: str, translator: Translator) -> None:
    """Fixes the translator's known mistakes, after the patch, which expects its raw output."""
    for name, text in sources.compiled.items():
        sources.compiled[name], edits = translator.mend(text)
        sources.warnings += [f"{name}: mended: {edit}" for edit in edits]
        if edits:
            sources.history.setdefault(f"hipify/{name}", text)
        if edits and name == main:
            sources.roles["hipified"] = f"hipify/{main}"
    if leftovers := translator.leftovers(b"\n".join(sources.compiled.values())):
        sources.warnings.append(f"CUDA names are left: {', '.join(leftovers)}")
