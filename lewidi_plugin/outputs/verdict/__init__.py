"""The plain sentences that open a report. Each follows from the votes."""
