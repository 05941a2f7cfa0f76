"""The database: copies of tasks, models, cached vectors and what is due."""
