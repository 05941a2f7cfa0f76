"""Calls to Label Studio's API."""
