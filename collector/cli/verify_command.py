from collections import Counter

import click

from collector.cli import terminal
from collector.model import units
from collector.model.errors import CheckError, InputError, ToolError
from collector.results.catalogue import load_catalogue
from collector.store.project import find_project
from collector.store.runs import RESTORE, find_run_folder
from collector.verifying.links import linked_problems
from collector.verifying.problems import added_files, changes_since, signature_problems

_SIGN = (
    "If a signature or its run was changed, restore both from git. To add one, use `collect sign`, "
    "and name the key in allowed_signers."
)


@click.command("verify")
@click.argument("named", nargs=-1, metavar="[RUN]...")
@click.option(
    "--fetch", is_flag=True, help="Also download linked files, and recompute their figures."
)
@click.option(
    "--since", metavar="REF", help="Also fail if a run of this git revision has changed or gone."
)
@click.option(
    "--require-signature", is_flag=True, help="Also fail a run that no trusted key has signed."
)
def command(
    named: tuple[str, ...], fetch: bool, since: str | None, require_signature: bool
) -> None:
    """Check every manifest, stored file and signature, and that every figure can be read.

    With RUN, --fetch downloads the files of those runs alone, even if they are retracted.
    """
    if named and not fetch:
        raise InputError(
            "RUN only chooses what --fetch downloads.", "Add --fetch, or use `collect show RUN`."
        )
    catalogue = load_catalogue(find_project())
    runs = catalogue.runs
    problems = list(added_files(catalogue))
    if since is not None:
        problems += changes_since(catalogue, since)
    about_signatures = list(signature_problems(catalogue, require_signature))
    wanted = {find_run_folder(catalogue.project, text) for text in named} or {
        run.folder for run in runs if not catalogue.standing(run.folder).retraction
    }
    linked = [run for run in runs if run.manifest.origin == "linked" and run.folder in wanted]
    unreachable = None
    for run in linked if fetch else ():
        try:
            problems += linked_problems(run)
        except ToolError as error:
            unreachable = error
    if problems or about_signatures:
        remedy = " ".join(
            [*([RESTORE] if problems else []), *([_SIGN] if about_signatures else [])]
        )
        raise CheckError("\n".join([*problems, *about_signatures]), remedy)
    if unreachable:
        raise unreachable
    stored = sum(file.url is None for run in runs for file in run.manifest.files.values())
    terminal.echo(
        f"{units.counted(len(runs), 'run')} and {units.counted(stored, 'stored file')}: intact."
    )
    if catalogue.checks:
        terminal.echo(f"{units.counted(len(catalogue.checks), 'CPU check')}: intact.")
    for what, count in Counter(
        what for run in runs for file in run.manifest.files.values() for what in file.masked
    ).items():
        terminal.echo(f"A {what} was masked in {units.counted(count, 'file')} before storing.")
    if since is not None:
        terminal.echo(f"Every run that existed at {since} is unchanged, or purged on the record.")
    signing = Counter(catalogue.standing(folder).signing for folder in catalogue.signable)
    if signing.keys() - {"unsigned"}:
        terminal.echo(f"{'; '.join(f'{count} {words}' for words, count in signing.items())}.")
    for said in (stored.statement for stored in catalogue.statements if stored.statement.withdraws):
        terminal.echo(f"Run {said.run} of {said.kernel} is {said.participle}: {said.reason}")
    if linked:
        outcome = (
            "downloaded, and their hashes and figures hold" if fetch else "not checked; add --fetch"
        )
        terminal.echo(f"The files of {units.counted(len(linked), 'linked run')}: {outcome}.")
