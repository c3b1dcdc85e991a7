"""Commits evidence and nothing else, and reads what was committed before."""

import hashlib
import os
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from collector.model.errors import ToolError
from collector.model.manifest import LFS_POINTER
from collector.toolchain import process

FALLBACK_IDENTITY = {"NAME": "kernel-evidence", "EMAIL": "kernel-evidence@localhost"}
LOCK_PATIENCE_S = 20
_TIMEOUT_S = 300
_MOST_PATHS_TYPED = 8
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
    "BISECT_LOG": "bisect",
}


class PatchError(Exception):
    """What git said of a patch that it could not apply."""


def apply(text: bytes, hunks: bytes) -> bytes:
    """`text` after the hunks of a unified diff. Their line numbers and counts are only hints."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "source").write_bytes(text)
        (folder / "patch").write_bytes(b"--- a/source\n+++ b/source\n" + hunks)
        # Neither a repository around this folder nor the user's settings may change the result.
        alone = {"GIT_DIR": name, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        options = ["--recount", "--unidiff-zero", "--ignore-whitespace", "--whitespace=nowarn"]
        outcome = process.run(
            ["git", "apply", *options, "patch"],
            cwd=folder,
            env={**os.environ, **alone},
            timeout=_TIMEOUT_S,
        )
        if not outcome.ok:
            raise PatchError(outcome.text.splitlines()[0].removeprefix("error: "))
        return (folder / "source").read_bytes()


def refusal(folder: Path) -> str | None:
    """Why git will not work in this folder, or None if it will."""
    if not shutil.which("git"):
        return "git is not installed"
    outcome = _git(folder, "rev-parse", "--show-toplevel")
    return None if outcome.ok else outcome.text.splitlines()[0].removeprefix("fatal: ")


def top_level(folder: Path) -> Path | None:
    return None if refusal(folder) else Path(_git(folder, "rev-parse", "--show-toplevel").text)


def create_repository(folder: Path) -> bool:
    return bool(shutil.which("git")) and _git(folder, "init", "--quiet").ok


def has_identity(folder: Path) -> bool:
    """Whether a name and email are set. Git's own guess would publish user and host names."""
    return all(
        _git(folder, "-c", "user.useConfigOnly=true", "var", f"GIT_{role}_IDENT").ok
        for role in ("AUTHOR", "COMMITTER")
    )


def has_remote(folder: Path) -> bool:
    return bool(_git(folder, "remote").stdout.strip())


def is_committed(path: Path) -> bool:
    return bool(_git(path.parent, "ls-tree", "HEAD", "--", path.name).stdout.strip())


def is_tracked(path: Path) -> bool:
    if not shutil.which("git"):
        return False
    return _git(
        path.parent, "--literal-pathspecs", "ls-files", "--error-unmatch", "--", path.name
    ).ok


def ignored(folder: Path, names: Sequence[str]) -> set[str] | None:
    """Those of these paths below `folder` that git ignores, or None where it cannot say."""
    if not shutil.which("git"):
        return None
    with tempfile.TemporaryFile() as listed:
        listed.write(b"".join(os.fsencode(f"./{name}\0") for name in names))
        listed.seek(0)
        argv = ["git", "check-ignore", "--stdin", "-z"]
        found = process.run(argv, cwd=folder, timeout=_TIMEOUT_S, stdin=listed, keeps_all=True)
    if found.status not in (0, 1):
        return None
    return {name.removeprefix("./") for name in os.fsdecode(found.stdout).split("\0") if name}


def unpushed_blobs(folder: Path) -> Iterator[tuple[str, str]]:
    """The path below `folder` and the object id of each file that a push would send."""
    options = ["--format=", "--raw", "-z", "--no-abbrev", "--no-renames", "--diff-filter=AM"]
    argv = ["git", "log", *options, "--root", "--relative", "HEAD", "--not", "--remotes", "--", "."]
    listed = process.run(argv, cwd=folder, timeout=_TIMEOUT_S, keeps_all=True)
    words = os.fsdecode(listed.stdout).split("\0") if listed.ok else []
    for about, path in zip(words[::2], words[1::2], strict=False):
        yield path, about.split()[3]


def blob(folder: Path, object_id: str) -> bytes:
    argv = ["git", "cat-file", "blob", object_id]
    read = process.run(argv, cwd=folder, timeout=_TIMEOUT_S, keeps_all=True)
    return read.require("git cat-file", "Check the repository with git fsck.").stdout


def unfinished_operation(folder: Path) -> str | None:
    """The rebase, merge or the like that is under way. Aborting it would drop our commit."""
    own = Path(_git(folder, "rev-parse", "--absolute-git-dir").text)
    return next((name for mark, name in _OPERATIONS.items() if (own / mark).exists()), None)


def is_detached(folder: Path) -> bool:
    return not _git(folder, "symbolic-ref", "--quiet", "HEAD").ok


def take_back(folder: Path, paths: Sequence[Path], before: str | None) -> None:
    """Undoes the commit of `paths` that was just made. No file is touched."""
    _git(folder, "update-ref", *(("HEAD", before) if before else ("-d", "HEAD")))
    _git(folder, "reset", "--quiet", "--", *(os.path.relpath(path, folder) for path in paths))


def manual_commit(paths: Sequence[Path], *options: str) -> str:
    """A command for the user to commit `paths`. Many paths are named by their common folder."""
    named = paths if len(paths) <= _MOST_PATHS_TYPED else [Path(os.path.commonpath(paths))]
    place = shlex.join(map(str, named))
    return f"git add -f {place} && {shlex.join(['git', 'commit', *options])} {place}"


def setting(folder: Path, name: str) -> str | None:
    found = _git(folder, "config", "--get", name).text if shutil.which("git") else ""
    return found or None


def commit_paths(folder: Path, paths: Sequence[Path], message: str, log: Path | None) -> None:
    """Commits only `paths`; other staged work stays staged. On failure they are unstaged."""
    env = dict(os.environ)
    if not has_identity(folder):
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_{key}": value for key, value in FALLBACK_IDENTITY.items()}
    with tempfile.NamedTemporaryFile() as listed:
        listed.write(b"\0".join(os.fsencode(os.path.relpath(path, folder)) for path in paths))
        listed.flush()
        which = [f"--pathspec-from-file={listed.name}", "--pathspec-file-nul"]
        # --force, because projects often ignore *.csv.
        outcome = _git_with_retries(folder, ["add", "--force", *which], env, log)
        if outcome.ok:
            words = ["commit", "--quiet", "--only", "-m", message, *which]
            outcome = _git_with_retries(folder, words, env, log)
        if outcome.ok:
            return
        _git(folder, "reset", "--quiet", *which)
    raise outcome.error(
        f"It is stored in {os.path.commonpath(paths)}, but git could not commit it.",
        f"Nothing is lost. Fix the cause, then: {manual_commit(paths, '-m', 'Record a run')}",
    )


def resolve(folder: Path, revision: str) -> str | None:
    found = _git(folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return found.stdout.decode().strip() if found.ok else None


def text_at(folder: Path, commit: str, name: str) -> str | None:
    found = _git(folder, "cat-file", "blob", f"{commit}:./{name}")
    return found.stdout.decode(errors="replace") if found.ok else None


def blobs_at(folder: Path, commit: str, under: str) -> dict[str, str]:
    """Each file's object id, by its path below `under`."""
    tree = f"{commit}:./{under}"
    if not _git(folder, "cat-file", "-e", tree).ok:
        return {}
    argv = ["git", "ls-tree", "-r", "-z", "--full-tree", tree]
    listed = process.run(argv, cwd=folder, timeout=_TIMEOUT_S, keeps_all=True)
    rows = listed.require("git ls-tree", "Check the repository with git fsck.").stdout.split(b"\0")
    parts = (row.partition(b"\t") for row in rows if row)
    return {os.fsdecode(path): about.split()[2].decode() for about, _, path in parts}


def folders_at(folder: Path, commit: str) -> set[str]:
    """Every folder below this one that the commit holds."""
    argv = ["git", "ls-tree", "-r", "-d", "-z", "--name-only", commit]
    listed = process.run(argv, cwd=folder, timeout=_TIMEOUT_S, keeps_all=True)
    return set(os.fsdecode(listed.stdout).split("\0")) if listed.ok else set()


def uncommitted(folder: Path, skipped: Path) -> set[str]:
    """The files below this folder, but for those in `skipped`, that are not as HEAD has them."""
    where = ["-z", "--", ".", f":(exclude,literal){os.path.relpath(skipped, folder)}"]
    changed = ["diff", "--name-only", "--no-renames", "--relative", "HEAD"]
    listed = (
        process.run(["git", *words, *where], cwd=folder, timeout=_TIMEOUT_S, keeps_all=True)
        for words in (changed, ["ls-files", "--others", "--exclude-standard"])
    )
    return {name for each in listed for name in os.fsdecode(each.stdout).split("\0") if name}


def newest_commit(top: Path, skipped: Path | None) -> tuple[str, datetime] | None:
    """The last that changed anything outside `skipped`, and when it was made."""
    found = _git(top, "rev-list", "-1", "--timestamp", "HEAD", *_all_but(top, skipped))
    words = found.stdout.decode().split() if found.ok else []
    return (words[1], datetime.fromtimestamp(int(words[0]), UTC)) if words else None


def has_changes(top: Path, skipped: Path | None) -> bool:
    """Whether a tracked file outside `skipped` is not as HEAD has it."""
    return not _git(top, "diff", "--quiet", "HEAD", *_all_but(top, skipped)).ok


def tracked_files(top: Path) -> set[Path]:
    argv = ["git", "ls-files", "-z", "--recurse-submodules"]
    listed = process.run(argv, cwd=top, timeout=_TIMEOUT_S, keeps_all=True)
    return {top / name for name in os.fsdecode(listed.stdout).split("\0")[:-1]}


def _all_but(top: Path, skipped: Path | None) -> list[str]:
    return ["--", ".", f":(exclude,literal){skipped.relative_to(top)}"] if skipped else ["--"]


def _is_blob(data: bytes, object_id: str) -> bool:
    """Hashes `data` as git does. Git's own comparison would trust the index and any filters."""
    algorithm = "sha1" if len(object_id) == 40 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0" % len(data) + data).hexdigest() == object_id


def holds(data: bytes, object_id: str | None) -> bool:
    """Whether that object is this content, or Git LFS's pointer to it."""
    if object_id is None:
        return False
    if _is_blob(data, object_id):
        return True
    lines = f"/spec/v1\noid sha256:{hashlib.sha256(data).hexdigest()}\nsize {len(data)}\n"
    return _is_blob(LFS_POINTER + lines.encode(), object_id)


def remote_copy(folder: Path) -> str | None:
    """A branch of the remote that is at HEAD, as in origin/main."""
    head, remote = resolve(folder, "HEAD"), _remote(folder)
    for ref in ("@{push}", "@{upstream}"):
        name = _git(folder, "rev-parse", "--symbolic-full-name", ref).text
        if name.startswith("refs/remotes/") and resolve(folder, name) == head:
            return name.removeprefix("refs/remotes/")
    # A shallow clone keeps no record of a branch that it has pushed.
    rows = _git(folder, "ls-remote", "--heads", remote).stdout.decode(errors="replace").splitlines()
    names = (row.partition("refs/heads/")[2] for row in rows if row.split()[0] == head)
    return next((f"{remote}/{name}" for name in names), None)


def _remote(folder: Path) -> str:
    remotes = _git(folder, "remote").stdout.decode().split()
    return "origin" if "origin" in remotes or not remotes else remotes[0]


def push(folder: Path) -> None:
    upstream = _git(folder, "rev-parse", "--symbolic-full-name", "@{upstream}").text
    remote = _remote(folder)
    if operation := unfinished_operation(folder):
        raise ToolError(
            f"Nothing was pushed, because a git {operation} is under way.",
            "Before you release the instance, finish it, commit the runs, and git push.",
        )
    if is_detached(folder):
        branch = f"evidence-{(resolve(folder, 'HEAD') or '')[:8]}"
        raise ToolError(
            "HEAD is detached, so there is no branch to push; the runs are on this machine only.",
            f"Before you release the instance: git switch -c {branch} && git push -u {remote} HEAD",
        )
    is_tracked = upstream.startswith("refs/remotes/") or not has_remote(folder)
    target = [] if is_tracked else ["-u", remote, "HEAD"]
    if process.run_on_terminal(["git", "push", "--quiet", *target], folder):
        raise ToolError(
            "git push failed; the runs are committed on this machine only.",
            "Before you release the instance: git pull --rebase && git push. Runs never conflict.",
        )


def _git(folder: Path, *words: str) -> process.Finished:
    return process.run(["git", *words], cwd=folder, timeout=_TIMEOUT_S, may_outlive_us=True)


def _git_with_retries(
    folder: Path, words: list[str], env: dict[str, str], log: Path | None
) -> process.Finished:
    """Runs git, and tries again while another collector or an editor holds its lock."""
    deadline = time.monotonic() + LOCK_PATIENCE_S
    while True:
        # Killing git half way would leave its lock behind, so it is left to finish.
        outcome = process.run(
            ["git", *words], cwd=folder, env=env, timeout=_TIMEOUT_S, log=log, may_outlive_us=True
        )
        is_busy = ".lock'" in outcome.text or "cannot lock ref" in outcome.text
        if outcome.ok or not is_busy or time.monotonic() > deadline:
            return outcome
        time.sleep(0.2)
