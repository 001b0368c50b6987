"""The shop floor: it starts work as soon as the rules allow, and takes as long as it really takes.

It shares no code with the placer.
"""
