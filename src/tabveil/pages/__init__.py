"""Pages and notes: thin views of plain data."""

from tabveil.pages.report import headlines, report_page, share_note

__all__ = ["headlines", "report_page", "share_note"]
