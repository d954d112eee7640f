"""The Prefect flow that runs an index, and all that it tells a Prefect server.

`index` declares the flow, and `execution` carries out one flow run. `artifacts`, `events`, `output`
and `wording` shape what the UI shows. `serve` keeps flows running on their schedules, and `steps`
and `examples` are steps for a prefect.yaml.
"""
