"""Checking where the results are to go, and putting them there."""

import io
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path

from priormerge.cli.options import TableOutput
from priormerge.errors import InputError
from priormerge.files.writing import check_destination, descriptor_of, write_whole
from priormerge.questions.tables import csv_bytes
from priormerge.report.composing import Composition, rows_of
from priormerge.report.document import Picture, printable
from priormerge.report.view import Record

_IMAGE_FORMATS = ("png", "pdf", "svg", "jpg", "jpeg", "tif", "tiff")


class Destinations:
    """The outputs asked for. Making one checks them all, so do that before any long work."""

    def __init__(self, output: TableOutput, inputs: Sequence[str]) -> None:
        options = asdict(output)
        self.is_json, self.with_details = options.pop("json"), options.pop("details")
        self.paths = {kind: path for kind, path in options.items() if path is not None}
        self.inputs = inputs
        for path in self.paths.values():
            check_destination(path, inputs=self.inputs)
        self.piped = [path for path in self.paths.values() if descriptor_of(path) == 1]
        if len(self.piped) + self.is_json > 1:
            raise InputError("Only one output can go to standard output. Give the others a file.")
        if len(set(map(os.path.realpath, self.paths.values()))) < len(self.paths):
            raise InputError("Two outputs have the same file name. Give each its own.")
        if "plot" in self.paths and self._image_format not in _IMAGE_FORMATS:
            raise InputError(f"The name for --plot must end in .{', .'.join(_IMAGE_FORMATS)}.")

    def write(self, composition: Composition, table: Sequence[object]) -> None:
        """Write the files, once all of them have been made. `table` gives the rows of the CSV."""
        contents = {
            path: self._content(kind, composition, table) for kind, path in self.paths.items()
        }
        for path, content in contents.items():
            write_whole(path, content, inputs=self.inputs)

    def show(self, composition: Composition, facts: Record) -> None:
        """Print the results as text or JSON, and then which files were written."""
        if self.is_json:
            print(composition.json_text(facts), flush=True)
        else:
            from priormerge.report.terminal import show

            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(errors="backslashreplace")
            with redirect_stdout(sys.stderr if self.piped else sys.stdout):
                show(composition.document(), self.with_details)
        for path in self.paths.values():
            if path not in self.piped:
                print(f"Wrote {printable(path)}", file=sys.stderr)

    @property
    def _image_format(self) -> str:
        return Path(self.paths["plot"]).suffix.lower().removeprefix(".")

    def _content(self, kind: str, composition: Composition, table: Sequence[object]) -> bytes | str:
        if kind == "csv":
            return csv_bytes(rows_of(table))
        if kind == "assignments":
            return csv_bytes(composition.views[0].result.assignments().rows())
        from priormerge.report.canvas import image_of, say
        from priormerge.report.page import page_of

        # No backend is needed, and one inherited from a notebook may not be installed here.
        os.environ.pop("MPLBACKEND", None)
        # Matplotlib works without a writable cache, but complains of it at length.
        logging.getLogger("matplotlib").setLevel(logging.ERROR)
        document = composition.document()
        if kind == "report":
            return page_of(document)
        pictures = document.pictures
        if not (shown := [each for each in pictures if self.with_details or not each.is_detail]):
            shown = [Picture(lambda ax: say(ax, "These results have no figure."), "", height=1.5)]
        return image_of(shown, self._image_format)
