"""Window and dependency skip-gram embeddings from CoNLL-U.

The names in `__init__.pyi` are the public API. Every submodule is private.
"""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
