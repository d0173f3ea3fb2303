"""`bugsflow figures`: a run's figures as files."""

from pathlib import Path
from typing import Annotated

import typer

from bugsflow.cli.terminal import show
from bugsflow.errors import InputError


def figures(
    results: Annotated[
        Path, typer.Argument(metavar="[RESULTS]", help="An output folder, or its report.")
    ] = Path("results"),
    format: Annotated[str, typer.Option(metavar="KIND", help="svg, pdf or png.")] = "pdf",
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT", help="Only figures with this in their name or their fit's. Repeatable."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Else figures/ beside the report.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace files that are there.")
    ] = False,
) -> None:
    """Save the figures of a run's report as SVG, PDF or PNG files."""
    from bugsflow.report.export import checked_format, figure_files, figures_in_report
    from bugsflow.storage import replacing

    kind = checked_format(format, "--format")
    report = results / "report.html" if results.is_dir() else results
    if not report.is_file():
        remedy = "Name the output folder of a run that was made without --no-report."
        raise InputError("there is no report here", remedy, str(results))
    folder = out or report.parent / "figures"
    wanted = [
        (owner, figure)
        for owner, figure in figures_in_report(report)
        if all(text.casefold() in f"{owner} / {figure.name}".casefold() for text in only or ())
    ]
    if not wanted:
        cause = "no figure matches --only" if only else "this file holds no figures to save"
        remedy = "Try a word such as curve or trace." if only else "Make the report again."
        raise InputError(cause, remedy, str(report))
    files = [(folder / path, picture) for path, picture in figure_files(wanted, kind)]
    if not overwrite and (taken := next((path for path, _ in files if path.exists()), None)):
        remedy = "Pass --overwrite, or choose another folder with --out."
        raise InputError("this file is there already", remedy, str(taken))
    show(f"Saving {len(files):,} figure{'s' * (len(files) > 1)} in {folder}/")
    for path, picture in files:
        try:
            with replacing(path) as temporary:
                temporary.write_bytes(picture.drawn(kind))
        except OSError as error:
            cause = f"it cannot be written ({error.strerror})"
            raise InputError(cause, "Choose another folder with --out.", str(path)) from error
