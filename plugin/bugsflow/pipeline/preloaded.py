"""What the server of `workers.py` imports before it forks a job."""

import gc
from importlib import import_module

gc.set_threshold(100_000)  # imports make many objects and little garbage

for name in (
    "pipeline.workers",
    "pipeline.stages",
    "graph.build",
    "sampler.run",
):
    import_module(f"bugsflow.{name}")

gc.freeze()  # or a fork's collector would touch, and so copy, every page
