"""The stages that rank one segment's rows, one to a file. `segments/ranking.py` has their order.

A stage is a plain function. It takes the plan and the results of earlier stages, and returns what
it has made: values, findings, and handles to the tables that it has written. It changes none of
its arguments, and knows neither the run's options nor which segment it is working on.
"""
