"""Each function gives a sentence for every fault of one kind."""

import os
import posixpath
from collections.abc import Iterator

from collector.model.errors import InputError
from collector.model.manifest import MANIFEST_FILE
from collector.results.catalogue import Catalogue
from collector.store.project import MKDOCS_FILES, RUNS_FOLDER, Project, docs_folder
from collector.store.runs import unlisted_files
from collector.store.signature_files import SUFFIX, signature_files
from collector.toolchain import git, ssh_keygen


def added_files(catalogue: Catalogue) -> Iterator[str]:
    for run in catalogue.runs:
        yield from unlisted_files(run.folder, run.manifest.files)
    for stored in catalogue.statements:
        yield from unlisted_files(stored.folder, ())
    for check in catalogue.checks:
        yield from unlisted_files(check.folder, ())


def signature_problems(catalogue: Catalogue, are_required: bool) -> Iterator[str]:
    for folder, files in signature_files(catalogue.project).items():
        ssh_keygen.require_installed()
        if not folder.is_dir() and not catalogue.standing(folder).retraction:
            yield f"{files[0]} signs {folder.name}, which is gone, and was not retracted."
        for signature in catalogue.standing(folder).with_trust("bad"):
            yield f"bad_signature: {signature.file} does not match {folder / MANIFEST_FILE}."
    for folder in catalogue.signable if are_required else ():
        standing = catalogue.standing(folder)
        if not standing.signatures:
            yield f"{folder} is unsigned."
        elif not standing.signed_by:
            for signature in standing.with_trust("untrusted"):
                yield f"{folder} is signed by {signature.signer}, an untrusted key."


def changes_since(catalogue: Catalogue, revision: str) -> Iterator[str]:
    """Runs changed or removed since `revision`. A manifest's hashes cover its whole run."""
    project = catalogue.project
    purged = {
        f"{said.kernel}/{said.run}"
        for said in (stored.statement for stored in catalogue.statements)
        if said.says == "purge"
    }
    for path, object_id in _files_at(project, revision).items():
        if "/" not in path:
            continue
        kernel, name, *inside = path.split("/")
        is_signature = not inside and name.endswith(SUFFIX)
        if not (is_signature or inside == [MANIFEST_FILE]):
            continue
        run = name.partition(".")[0] if is_signature else name
        file, what = project.runs / path, "A signature of run" if is_signature else "Run"
        if not file.is_file():
            if f"{kernel}/{run}" not in purged:
                yield f"{what} {run} of {kernel} existed at {revision}, and is gone."
        elif not git.holds(file.read_bytes(), object_id):
            yield f"{what} {run} of {kernel} has changed since {revision}."


def _files_at(project: Project, revision: str) -> dict[str, str]:
    if refusal := git.refusal(project.root):
        raise InputError(f"--since needs git: {refusal}.", "Run it in a clone.")
    commit = git.resolve(project.root, revision)
    if commit is None:
        raise InputError(
            f"--since: git has no commit '{revision}' here.",
            "Name a branch, tag or commit. In a shallow clone, fetch it first (fetch-depth: 0).",
        )
    # Use that commit's docs_dir. Otherwise changing docs_dir would hide every removed run.
    configs = (git.text_at(project.root, commit, name) for name in MKDOCS_FILES)
    config = next((text for text in configs if text is not None), None)
    docs = os.path.relpath(project.docs, project.root) if config is None else docs_folder(config)
    return git.blobs_at(project.root, commit, posixpath.join(docs, RUNS_FOLDER))
