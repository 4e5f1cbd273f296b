#!/usr/bin/env python3
"""Print a profile of a CSV file, in Markdown."""

import argparse
import sys
from pathlib import Path

import csv_report
from csv_table import BadFile, read_table

SECTIONS = {"shape": csv_report.shape, "columns": csv_report.columns, "quality": csv_report.quality}
OTHER_STYLE = {"point": "comma", "comma": "point", "dmy": "mdy", "mdy": "dmy"}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("mode", nargs="?", choices=list(SECTIONS), help="default: all three")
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


def report(options: argparse.Namespace) -> str:
    modes = [options.mode] if options.mode else list(SECTIONS)
    ruled_out = {OTHER_STYLE[style] for style in (options.decimal, options.dates) if style}
    if options.file.exists() and not options.file.is_file():
        raise BadFile("This is not a regular file.")
    with options.file.open(encoding=options.encoding) as file:
        table = read_table(file, options.delimiter, options.skip, not options.no_header)
        profile = csv_report.Profile(table, modes, ruled_out)
    blocks = []
    for mode in modes:
        blocks += [f"### {mode.capitalize()}", *SECTIONS[mode](profile)]
    return "\n\n".join([*blocks, *csv_report.remarks(profile)])


def main() -> None:
    options = arguments()
    try:
        text = report(options)
    except BadFile as error:
        sys.exit(f"{options.file}: {error}")
    except OSError as error:
        sys.exit(f"{options.file}: {error.strerror}.")
    except UnicodeError:
        sys.exit(
            f"{options.file}: This is not {options.encoding.removesuffix('-sig').upper()} text. Save it as "
            "'CSV UTF-8', or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        )
    sys.stdout.buffer.write(f"{text}\n".encode())


if __name__ == "__main__":
    main()
