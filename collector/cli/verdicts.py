"""Prints the entries of a check."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from collector.checks.entries import message_of
from collector.checks.gpu_compiling import Compilation
from collector.checks.judge import Checked
from collector.checks.repository_entries import NOT_LAUNCHED, is_a_kernel
from collector.cli import terminal
from collector.model import units
from collector.model.redacting import without_secrets


def show_entry(result: Checked, name: str) -> None:
    judgement = result.judgement
    word, colour = {
        "pass": ("pass", "green"),
        "fail": ("FAIL", "red") if result.is_unexpected_failure else ("wrong, as expected", "cyan"),
        "cannot_judge": ("cannot judge", "yellow"),
        "skipped": ("skipped", None),
    }[judgement.status]
    if judgement.code == NOT_LAUNCHED:
        word = "never launched"
    terminal.echo(f"{name}: {word}: {message_of(result)}", colour=colour)
    if judgement.status != "pass":
        place = judgement.diagnostic.cause or judgement.diagnostic.symptom
        if place and result.source_line:
            shown = units.shortened(without_secrets(result.source_line.strip().expandtabs()), 160)
            terminal.echo(f"  {place} | {shown}")
        return
    if result.expect == "wrong":
        terminal.echo('  It is marked expect = "wrong", but no fault shows here.', colour="yellow")
    for tensor in judgement.tensors:
        if tensor.would_also_pass:
            wrong_outputs = " or ".join(tensor.would_also_pass)
            terminal.echo(
                f"  weak_tolerance: {wrong_outputs} would be accepted as `{tensor.name}` too.",
                colour="yellow",
            )


def show_repository(entries: Sequence[tuple[Checked, bool]]) -> None:
    """Each is marked if it is known. The failures come last, above the tally."""
    order = ("pass", "skipped", "cannot_judge", "fail")
    results = [result for result, _ in entries]
    for result, is_known in sorted(entries, key=lambda e: order.index(e[0].judgement.status)):
        is_of_a_run = result.program and result.judgement.code != NOT_LAUNCHED
        program = f", in `{without_secrets(result.program or '')}`" if is_of_a_run else ""
        show_entry(result, f"{result.name} ({result.defined_at}{program})" + " (known)" * is_known)
    counts = Counter(each.judgement.status for each in results if is_a_kernel(each))
    tally = (
        f"{units.counted(counts.total(), 'kernel')}: {counts['pass']:,} passed, "
        f"{counts['fail']:,} failed, {counts['cannot_judge']:,} could not be judged, "
        f"{counts['skipped']:,} never launched."
    )
    if others := Counter(each.judgement.status for each in results if not is_a_kernel(each)):
        tally += (
            f" Other code: {others['fail']:,} failed, "
            f"{others['cannot_judge']:,} could not be judged."
        )
    terminal.echo(tally)


def show_compilations(results: Sequence[Checked]) -> None:
    names: dict[Compilation, list[str]] = defaultdict(list)
    for result in results:
        if (compilation := result.compilation) and compilation.outcome != "failed":
            names[compilation].append(f"{result.benchmark}/{result.name}")
    for compilation, listed in names.items():
        subject = f"{', '.join(listed)}: " if len(names) > 1 else ""
        terminal.echo(subject + compilation.sentence)


def show_closing(results: Sequence[Checked], not_launched: Sequence[str]) -> None:
    if not_launched:
        terminal.echo(
            f"Not launched with these arguments, so not checked: {', '.join(not_launched)}."
        )
    failures = [(r.launch, r.name) for r in results if r.launch and r.judgement.status == "fail"]
    if len(failures) > 1:
        terminal.echo("The first fault is in launch {:,}, of {}.".format(*min(failures)))
