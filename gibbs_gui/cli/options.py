"""The command line's grammar."""

from __future__ import annotations

from argparse import (
    SUPPRESS,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    Namespace,
    RawDescriptionHelpFormatter,
)
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

_MODEL = (
    "a gallery name, saved work (.gibbs), a .density file, a table (.csv, .tsv, "
    ".xlsx), a Bayesian network (.bif) or a BUGS model (.bug, .bugs, .jags, .txt)"
)
_COMMANDS = """commands:
  gibbs-gui sample MODEL     run chains with no window, and summarise or save the draws
  gibbs-gui explain MODEL    print each variable's conditional, and check any guesses
  gibbs-gui prior MODEL      show what the priors imply about the data, with no sampling
  gibbs-gui compare FILES    rank saved fits of the same data
  gibbs-gui predict WORK     predict for new rows of covariates, from a saved run
  gibbs-gui models           list the gallery
  gibbs-gui r                print a function for R: source(pipe("gibbs-gui r"))

Add --help to a command for its options."""


def parse(argv: Sequence[str]) -> Namespace:
    commands = ("sample", "explain", "prior", "compare", "predict", "models", "r")
    command = argv[0] if argv and argv[0] in commands else "window"
    if command == "window":
        parser = ArgumentParser(
            "gibbs-gui",
            description="Open the window.",
            epilog=_COMMANDS,
            formatter_class=RawDescriptionHelpFormatter,
        )
        parser.add_argument("model", nargs="?", metavar="MODEL", help=f"a lesson (.lesson), {_MODEL}")
    elif command == "r":
        parser = ArgumentParser("gibbs-gui r", description='Print a function for R: source(pipe("gibbs-gui r"))')
        parser.add_argument("--serve", metavar="FOLDER", help=SUPPRESS)  # how that function calls back
    else:
        parser = ArgumentParser(f"gibbs-gui {command}", allow_abbrev=False)
        parser.add_argument("--json", action="store_true", help="print JSON in place of the table")
    if command in ("sample", "explain", "prior"):
        parser.add_argument("model", metavar="MODEL", help=_MODEL)
        _repeatable(parser, "--set", "NAME=VALUE", "a model parameter", _assignment)
        _repeatable(parser, "--data", "FILE", "data for a BUGS model or a density")
        _repeatable(parser, "--observe", "NAME=STATE", "evidence, for a network or a table", _assignment)
        _repeatable(parser, "--inits", "FILE", "starting values: one file a chain, or one for all")
    if command == "compare":
        parser.add_argument("files", nargs="+", metavar="FILE", help="saved work (.gibbs), whose kept fits count too")
    if command == "predict":
        parser.add_argument("work", metavar="WORK", help="a saved run (.gibbs)")
        parser.add_argument("--data", required=True, metavar="FILE", help="the new rows: a column for each covariate")
        parser.add_argument("--out", metavar="FILE", help="write the table, as .csv or .tsv")
    if command == "explain":
        hidden = "check guesses, but hide the right conditionals (the default for work saved in homework mode)"
        parser.add_argument("--homework", action=BooleanOptionalAction, help=hidden)
        matrix = "also give the matrix of one systematic sweep, for a model with at most 1,024 states"
        parser.add_argument("--transitions", action="store_true", help=matrix)
    if command in ("sample", "prior"):
        _repeatable(parser, "--check", "EXPR", "compare a statistic of the data, such as max(y), with its replicates")
    if command == "prior":
        parser.add_argument("--seed", type=_whole, metavar="S", help="random seed (1234)")
    if command == "sample":
        _add_run_options(parser)
    return parser.parse_args(argv[command != "window" :], Namespace(command=command))


def _add_run_options(parser: ArgumentParser) -> None:
    _repeatable(parser, "--init", "NAME=VALUE", "where every chain starts", _assignment)
    for flag, letter, meaning in (
        ("--draws", "N", "draws kept per chain, after burn-in and thinning (1000)"),
        ("--burn-in", "M", "sweeps dropped from the front (1000)"),
        ("--thin", "T", "keep sweeps M+T, M+2T, ... (1)"),
        ("--chains", "C", "number of chains (4)"),
        ("--seed", "S", "random seed (1234)"),
    ):
        parser.add_argument(flag, type=_whole, metavar=letter, help=meaning)
    parser.add_argument(
        "--until-converged",
        action="store_true",
        help="extend the run, and its burn-in, until the verdict passes or longer cannot help",
    )
    parser.add_argument(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help="stop sampling after this long (3600 with --until-converged)",
    )
    parser.add_argument("--no-checkpoint", action="store_true", help="keep no checkpoint of a long run on disk")
    parser.add_argument(
        "--scheme",
        metavar="NAME",
        help="systematic (the default), blocked (the default for BUGS), random, overrelaxed, metropolis or direct",
    )
    parser.add_argument("--step-size", metavar="SIZE", help="of the metropolis scheme's steps, or auto to tune (auto)")
    _repeatable(parser, "--estimate", "EXPR", "also report the mean of an expression of the variables")
    _repeatable(parser, "--monitor", "NAME", "record theta, theta[2] or deviance, in place of every unknown")
    parser.add_argument("--fit", action="store_true", help="also report DIC, WAIC, PSIS-LOO and checks of the fit")
    parser.add_argument("--predict", metavar="FILE", help="also predict for these new rows of covariates")
    _repeatable(parser, "--out", "FILE", "write draws (.csv, .npz, .nc, .coda), a report (.html) or the work (.gibbs)")
    parser.add_argument("--keep-burn-in", action="store_true", help="also write the start and the burn-in")


def _repeatable(parser: ArgumentParser, flag: str, metavar: str, meaning: str, convert: object = str) -> None:
    parser.add_argument(flag, action="append", default=[], type=convert, metavar=metavar, help=f"{meaning}; repeatable")  # type: ignore[arg-type]


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise ArgumentTypeError(f"write NAME=VALUE, such as rho=0.9, not '{text}'")
    return name.strip(), value


def _whole(text: str) -> int:
    try:
        value = Decimal(text)
        if value.adjusted() < 40 and value == value.to_integral_value():
            return int(value)
    except (InvalidOperation, OverflowError):
        pass
    raise ArgumentTypeError(f"give a whole number such as 5000 or 1e6, not '{text}'")
