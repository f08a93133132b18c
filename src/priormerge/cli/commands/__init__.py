"""One file for each command: its options, its call to the library, and what it delivers.

`--help` loads all of them, so they import numerics only inside their functions. `priormerge`
itself is lazy, and may be imported at the top.
"""
