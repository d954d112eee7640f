"""Drawing a `Chart` for print, with Matplotlib: for papers, figures and Prefect's artifacts.

`charts` is the way in. The page does not use this package, since its script draws on the screen.
Matplotlib is slow to import, so other packages import this one only where they draw.
"""
