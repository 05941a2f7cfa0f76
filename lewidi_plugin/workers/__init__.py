"""What runs the jobs: the scheduler, child processes and RQ."""
