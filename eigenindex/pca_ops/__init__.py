"""The statistics: arrays in, frozen values out.

Data is held as (p, n) arrays, one row per indicator, so that each indicator is contiguous.
"""
