"""The test procedures, one per null hypothesis, behind one interface."""

from .base import OmnibusResult, TestProcedure
from .selection import NullName, check_null_arguments, select_procedure

__all__ = ["NullName", "OmnibusResult", "TestProcedure", "check_null_arguments", "select_procedure"]
