"""`bugsflow.register`: a user's own function or distribution joins the tables."""

from bugsflow.errors import InputError
from bugsflow.library import lookup
from bugsflow.library.functions import REARRANGING
from bugsflow.library.primitives import PRIMITIVES
from bugsflow.library.row_checks import check_definition, check_fields
from bugsflow.library.rows import Distribution, Function


def register(row: Function | Distribution) -> None:
    """Add a function or distribution, in place of any that was registered under its name."""
    check_fields(row)
    before = list(lookup.registered())
    try:
        lookup.set_registered([x for x in before if (type(x), x.name) != (type(row), row.name)])
        for name in (row.name, *row.aliases):
            _check_free(name, row)
        check_definition(row)
    except BaseException:
        lookup.set_registered(before)
        raise
    lookup.set_registered([*lookup.registered(), row])


def _check_free(name: str, row: Function | Distribution) -> None:
    if isinstance(row, Distribution):
        taken = bool(lookup.distribution_rows(name))
    else:
        taken = bool(lookup.function_rows(name)) or name in REARRANGING or name in PRIMITIVES
    if taken:
        raise InputError(f"the name {name} is taken", "Choose another.", f"register({row.name})")
