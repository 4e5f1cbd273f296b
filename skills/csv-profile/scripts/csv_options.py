"""The options that say how a file is read, and the messages that point to them."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from csv_table import BadFile


def parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    parser.add_argument("--encoding", default="utf-8-sig", help="default: UTF-8")
    parser.add_argument("--delimiter", help="one character, or 'tab'")
    parser.add_argument("--skip", type=int, metavar="N", help="lines above the header")
    parser.add_argument("--no-header", action="store_true", help="the first row is data")
    parser.add_argument("--decimal", choices=["point", "comma"])
    parser.add_argument("--dates", choices=["dmy", "mdy"])
    options = parser.parse_intermixed_args()
    if options.delimiter in ("tab", r"\t"):
        options.delimiter = "\t"
    if options.delimiter is not None and (len(options.delimiter) != 1 or options.delimiter in '"\r\n'):
        parser.error("--delimiter takes one character other than a quote or a line break, or 'tab'")
    if options.skip is not None and options.skip < 0:
        parser.error("--skip cannot be negative")
    try:
        "".encode(options.encoding)
    except LookupError as error:
        parser.error(str(error))
    return options


@contextmanager
def explained(path: Path, encoding: str) -> Iterator[None]:
    """Ends the program with the cause, if the file cannot be used."""
    try:
        yield
    except BadFile as error:
        sys.exit(f"{path}: {error}")
    except OSError as error:
        sys.exit(f"{path}: {error.strerror}.")
    except UnicodeError:
        sys.exit(
            f"{path}: This is not {encoding.removesuffix('-sig').upper()} text. Save it as "
            "'CSV UTF-8', or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        )
