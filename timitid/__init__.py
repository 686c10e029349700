"""Tell who is speaking from untranscribed audio, and compare the ways of doing so.

Each public name is imported when it is first used, so that `timitid --help` answers at once.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
