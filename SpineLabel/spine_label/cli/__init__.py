"""The `spine-label` command: a thin caller of the package."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from spine_label.errors import SpineLabelError
from spine_label.reading.memory import OUT_OF_MEMORY, is_out_of_memory
from spine_label.version import PROGRAM

# Each is a module here with `add_arguments(parser)` and `run(arguments) -> int`; its docstring is its help.
COMMANDS: tuple[str, ...] = (
    "demo",
    "label",
    "train",
    "evaluate",
    "sweep",
    "convert",
)


def main(argv: Sequence[str] | None = None) -> int:
    # Python would search all of numpy, scipy and SimpleITK for garbage as it ends, which takes as long as labeling.
    atexit.register(gc.freeze)
    parser = argparse.ArgumentParser(
        prog="spine-label", description="Name the discs and vertebrae in a spine MRI or CT."
    )
    parser.add_argument("--version", action="version", version=PROGRAM)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"spine_label.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    try:
        status = arguments.run(arguments)
        sys.stdout.flush()
        return status
    except SpineLabelError as error:
        print(error, file=sys.stderr)
        return 1
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print(f"Cannot use {error.filename or 'a file'}: {error.strerror}.", file=sys.stderr)
        return 1
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        print(OUT_OF_MEMORY, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
