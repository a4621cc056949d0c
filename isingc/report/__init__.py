"""What a compiled model costs, and where: tables, JSON, a picture and a web page."""

from isingc.report.chip import ChipReport, build_chip_report
from isingc.report.summary import Report, build_report

__all__ = ["ChipReport", "Report", "build_chip_report", "build_report"]
