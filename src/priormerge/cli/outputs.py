"""Checking where the results are to go, and putting them there."""

import io
import logging
import os
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from priormerge.analysis.tables import Row
from priormerge.cli.options import TableOutput
from priormerge.errors import InputError
from priormerge.files.writing import check_destination, write_whole
from priormerge.report.contents import compose
from priormerge.report.document import Document, Provenance
from priormerge.report.printable import printable
from priormerge.spreadsheet import csv_bytes

_IMAGE_FORMATS = ("png", "pdf", "svg", "jpg", "jpeg", "tif", "tiff")


class Destinations:
    """The outputs asked for. Making one checks them all, so do that before any long work."""

    def __init__(self, output: TableOutput, source_file: str | None) -> None:
        options = asdict(output)
        self.is_json = options.pop("json")
        self.paths = {kind: path for kind, path in options.items() if path is not None}
        self.inputs = [] if source_file is None else [source_file]
        for kind, path in self.paths.items():
            if path == "-":
                raise InputError(f"--{kind} takes the name of a file. For a pipe, use --json.")
            check_destination(path, inputs=self.inputs)
        if len(set(map(os.path.realpath, self.paths.values()))) < len(self.paths):
            raise InputError("Two outputs have the same file name. Give each its own.")
        if "plot" in self.paths and self._image_format not in _IMAGE_FORMATS:
            raise InputError(f"The name for --plot must end in .{', .'.join(_IMAGE_FORMATS)}.")

    def deliver(
        self, results: Sequence[object], rows: list[Row], provenance: Provenance, facts: Row
    ) -> None:
        """Write the files, once all of them have been made, and then print."""
        document = compose(results, provenance)
        contents = {path: self._content(kind, document, rows) for kind, path in self.paths.items()}
        for path, content in contents.items():
            write_whole(path, content, inputs=self.inputs)
        if self.is_json:
            from priormerge.report.records import json_text

            print(json_text(results, provenance, facts), flush=True)
        else:
            from priormerge.report.terminal import show

            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(errors="backslashreplace")
            show(document)
        for path in contents:
            print(f"Wrote {printable(path)}", file=sys.stderr)

    @property
    def _image_format(self) -> str:
        return Path(self.paths["plot"]).suffix.lower().removeprefix(".")

    def _content(self, kind: str, document: Document, rows: list[Row]) -> bytes | str:
        if kind == "csv":
            return csv_bytes(rows)
        from priormerge.report.images import image_of
        from priormerge.report.page import page_of

        # No backend is needed, and one inherited from a notebook may not be installed here.
        os.environ.pop("MPLBACKEND", None)
        # Matplotlib works without a writable cache, but complains of it at length.
        logging.getLogger("matplotlib").setLevel(logging.ERROR)
        if kind == "report":
            return page_of(document)
        pictures = [each for part in document.sections for each in part.pictures]
        return image_of([each for each in pictures if not each.is_detail], self._image_format)
