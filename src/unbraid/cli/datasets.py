"""`unbraid datasets`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="List or fetch benchmarks.")


@app.command("list")
def list_datasets() -> None:
    """Say what each benchmark is, and how to get it."""
    from unbraid.datasets.download import DATASETS

    for name, dataset in DATASETS.items():
        how = f"unbraid datasets fetch {name}, from" if dataset.commit else "get it from"
        print(f"{name:9}{dataset.about}\n{'':9}{how} {dataset.home}")


@app.command()
def fetch(
    name: Annotated[str, typer.Argument(metavar="NAME", help="irc or molweni.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="DIR", help="Where to put it; data/NAME by default."
        ),
    ] = None,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="Has OWNER/REPOSITORY/COMMIT/PATH, as GitHub.")
    ] = None,
) -> None:
    """Download a benchmark. Run it again to resume."""
    from unbraid.datasets import download

    folder = output or Path("data", name)
    download.fetch(name, folder, mirror=mirror or download.GITHUB)
    print(f"--data {name}:{folder}")
