"""What a stored check says of its sources, and whether the store has that check already."""

import contextlib
import hashlib
from collections.abc import Collection, Mapping
from pathlib import Path

from collector.model.errors import CollectorError
from collector.model.port_check import CheckedKernel, PortCheck, Revision, SourceHash
from collector.model.secret_rules import secrets_in
from collector.store.privacy import Scrubber
from collector.store.project import Project
from collector.store.runs import StoredCheck, load_folder, run_folders
from collector.store.seals import seal
from collector.toolchain import git

# A shorter value may be something else where no rule points at it.
_SHORTEST_SOUGHT = 6


def revision_of(project: Project, root: Path, sources: Collection[Path]) -> Revision | None:
    """The newest commit that changed more than the store, which may lie in the same repository."""
    if git.refusal(root):
        return None
    store = project.runs.resolve()
    skipped = store if store.is_relative_to(root) else None
    inside = [path for path in sources if path.is_relative_to(root)]
    tracked, newest = git.tracked_files(root), git.newest_commit(root, skipped)
    if newest is None or tracked.isdisjoint(inside):
        return None
    is_dirty = git.has_changes(root, skipped) or not tracked.issuperset(inside)
    return Revision(commit=newest[0], committed_at=newest[1], is_dirty=is_dirty)


def scrubbed(
    project: Project, check: PortCheck, sources: Mapping[str, bytes], private: Collection[str]
) -> PortCheck:
    """Adds the sources' hashes. A secret of theirs is masked also where a message quotes it."""
    scrub, hashes, values = Scrubber(project.root), [], set()
    for name, data in sources.items():
        text, digest = data.decode(errors="surrogateescape"), hashlib.sha256(data).hexdigest()
        found = {text[start:end] for start, end, _ in secrets_in(text, name, scrub.secrets)}
        is_keyed = bool(found) or name in private
        digest = seal(project, digest) if is_keyed else digest
        hashes.append(SourceHash(file=name, sha256=digest, is_keyed=is_keyed))
        values |= found
    scrub.secrets += sorted(value for value in values if len(value) >= _SHORTEST_SOUGHT)
    entries = tuple(_without_private_text(entry, private) for entry in check.entries)
    return scrub(check.model_copy(update={"hashes": tuple(hashes), "entries": entries}))


def _without_private_text(entry: CheckedKernel, private: Collection[str]) -> CheckedKernel:
    """After its first line, a message may have the compiler's quotation of the source."""
    if not any(place and place.file in private for place in (entry.cause, entry.symptom)):
        return entry
    return entry.model_copy(update={"text": "", "message": entry.message.partition("\n")[0]})


def earlier_check(project: Project, check: PortCheck) -> StoredCheck | None:
    """Code with no commit of its own can return to an earlier state, and that is news."""
    alike = []
    for folder in run_folders(project, check.kernel):
        with contextlib.suppress(CollectorError):
            stored = load_folder(folder)
            if isinstance(stored, StoredCheck) and stored.check.revision == check.revision:
                alike.append(stored)
    if check.revision is None or check.revision.is_dirty:
        alike = sorted(alike, key=lambda each: each.check.stored_at)[-1:]
    return next((each for each in alike if check.repeats(each.check)), None)
