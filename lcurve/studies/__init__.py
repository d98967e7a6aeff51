"""A study: one folder that keeps a sweep, its question, and a record of each stage."""
