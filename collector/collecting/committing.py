"""Commits each run as it is stored."""

from collector.collecting.options import Progress
from collector.collecting.workspace import exclusive, new_log
from collector.store.project import Project
from collector.store.runs import Run
from collector.toolchain import git


def commit(project: Project, run: Run, progress: Progress) -> bool:
    """Whether the run is in git afterwards."""
    if refusal := git.refusal(run.folder):
        progress.warn(f"The run is stored but not committed: {refusal}")
        return False
    manifest = run.manifest
    what = "run" if manifest.purpose == "benchmark" else manifest.purpose
    message = f"Record {manifest.data_source} {what} of {manifest.kernel}\n\nRun {run.id}."
    with exclusive(project, "git"):
        if git.is_committed(run.folder):
            return True
        if not git.has_identity(run.folder):
            progress.warn(
                f"git has no identity here, so the author is {git.FALLBACK_IDENTITY['NAME']}. "
                "Set user.name and user.email with git config to use your own."
            )
        git.commit_run(run.folder, message, new_log(project, "git"))
    return True
