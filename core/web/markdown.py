from core.lib.markdown import MAX_FORMATTED, render

__all__ = ["MAX_FORMATTED", "render"]
