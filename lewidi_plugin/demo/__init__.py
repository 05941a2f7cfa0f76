"""`lewidi demo`: a real Label Studio, with invented sentences and simulated votes."""
