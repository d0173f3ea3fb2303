"""BUGS models and thermal performance curves, from data to report. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bugsflow.api.average import average as average
    from bugsflow.api.borrowing import borrow as borrow
    from bugsflow.api.building import curves as curves
    from bugsflow.api.building import load as load
    from bugsflow.api.building import template as template
    from bugsflow.api.choices import trait as trait
    from bugsflow.api.contrasts import contrast as contrast
    from bugsflow.api.cross_validation import cross_validate as cross_validate
    from bugsflow.api.derived import Derived as Derived
    from bugsflow.api.derived import derive as derive
    from bugsflow.api.design import design as design
    from bugsflow.api.figures import figures as figures
    from bugsflow.api.fit import Fit as Fit
    from bugsflow.api.model import Model as Model
    from bugsflow.api.ranking import compare as compare
    from bugsflow.api.recovery import recover as recover
    from bugsflow.api.simulation import simulate as simulate
    from bugsflow.errors import FitWarning as FitWarning
    from bugsflow.errors import InputError as InputError
    from bugsflow.library.registering import register as register
    from bugsflow.library.rows import Distribution as Distribution
    from bugsflow.library.rows import Function as Function
    from bugsflow.pipeline.export import export as export
    from bugsflow.tpc.custom import custom_curve as custom_curve

# Each is imported when first used, so that a process pays only for what it needs.
_HOMES = {
    "Derived": "api.derived",
    "Distribution": "library.rows",
    "Fit": "api.fit",
    "FitWarning": "errors",
    "Function": "library.rows",
    "InputError": "errors",
    "Model": "api.model",
    "average": "api.average",
    "borrow": "api.borrowing",
    "compare": "api.ranking",
    "contrast": "api.contrasts",
    "cross_validate": "api.cross_validation",
    "curves": "api.building",
    "custom_curve": "tpc.custom",
    "derive": "api.derived",
    "design": "api.design",
    "export": "pipeline.export",
    "figures": "api.figures",
    "load": "api.building",
    "recover": "api.recovery",
    "register": "library.registering",
    "simulate": "api.simulation",
    "template": "api.building",
    "trait": "api.choices",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bugsflow' has no attribute {name!r}")
    return getattr(import_module(f"bugsflow.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
