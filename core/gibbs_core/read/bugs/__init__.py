"""BUGS statements, laid out with their data as plates of scalar nodes.

Each statement is worked on once, for all of its loop's instances together, so nothing here takes
a step of Python for each element.
"""
