#!/usr/bin/env python3
"""Print a profile of a CSV file, in Markdown."""

import argparse
import sys
from pathlib import Path

import csv_options
import csv_report
from csv_table import BadFile, read_table

SECTIONS = {"shape": csv_report.shape, "columns": csv_report.columns, "quality": csv_report.quality}
OTHER_STYLE = {"point": "comma", "comma": "point", "dmy": "mdy", "mdy": "dmy"}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("mode", nargs="?", choices=list(SECTIONS), help="default: all three")
    return csv_options.parse(parser)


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
    with csv_options.explained(options.file, options.encoding):
        text = report(options)
    sys.stdout.buffer.write(f"{text}\n".encode())


if __name__ == "__main__":
    main()
