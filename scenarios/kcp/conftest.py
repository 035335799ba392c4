from ..glbc.conftest import glbc

__all__ = ["glbc"]
