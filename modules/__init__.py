"""The recommender's mind. Start with `cycle.py`, which sends `messages` round this figure.

    environment -> sensory_memory -> pam <-> declarative_memory (backends/), episodic_memory
         ^                            |             ^
         |                            v             |  requests and replies, also with
         |                        workspace <-------+  attention and procedural memory
         |                            |
         |                            v
    procedural_memory <- global_workspace <- attention (codelets/)
    (rerankers/)

Each of those has a file, and `presets.py` and `blueprint.py` hold their settings. `mind/` has what
modules are built from and their hooks, `retrieval/` finds neighbours and clusters, and `learning/`
fits the codelets' weights.
"""
