"""Stored rows: the node's episodes, bags and tables."""
