"""The errors that lcurve reports as a message, with no traceback."""


class LcurveError(Exception):
    """Something the user can put right. The message gives the cause and the remedy.

    Examples
    --------
    >>> try:
    ...     lcurve.open("runs/mistyped")
    ... except lcurve.LcurveError as error:
    ...     print(error.exit_status)
    2
    """

    exit_status = 2


class InputError(LcurveError, ValueError):
    """A file, setting or argument that cannot be used.

    Examples
    --------
    >>> lcurve.Model(method="lda", permuted=True)
    Traceback (most recent call last):
    lcurve.errors.InputError: Unknown key 'permuted'. Did you mean 'permute'?
    """


class UnsettledError(InputError):
    """A sweep that could run, were `group` or `batch` set."""


class StoreError(LcurveError):
    """A store that is damaged, or that another run holds."""


class StoreUnavailableError(StoreError):
    """Storage that is full or does not answer. The same command may work later."""

    exit_status = 3


class ClusterError(LcurveError):
    """A Dask cluster that was lost during a run. The same command may work later."""

    exit_status = 3


class DesignWarning(UserWarning):
    """A locked model falls short of its study's design."""
