"""The ways in which using an OpenCL runtime goes wrong."""


class DeviceError(Exception):
    """There is no such device, or it cannot be used."""


class NoDeviceError(DeviceError):
    """No OpenCL runtime offers any device."""


class RunError(Exception):
    """A kernel did not run to its end. The message is a phrase such as "did not build: ..."."""


class BuildError(RunError):
    """The device's compiler rejected the source."""


class CrashError(RunError):
    """The child process died."""


class HangError(RunError):
    """The child process ran out of time, and was stopped."""
