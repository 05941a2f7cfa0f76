"""What boxes and ranges share: an answer is a set of regions, which are matched one to one."""
