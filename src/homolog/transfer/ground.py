"""The former name of `Locator`, for `morphometrics` and `landmarks`."""

from homolog.transfer.locator import Locator as Ground

__all__ = ["Ground"]
