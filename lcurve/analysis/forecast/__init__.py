"""Scores at sizes and depths that the pilot did not measure.

Numbers in brackets, such as (7), are those of the equations in docs/forecast-model.md.
"""
