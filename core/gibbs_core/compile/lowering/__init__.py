"""From Python's syntax tree to LLVM's intermediate code, as text.

Statements: assignment (also chained, augmented and unpacking), if, while, for over a range, a tuple or
`independent`, break, continue, return and pass. Expressions: arithmetic, comparisons, and, or, not, `x if c else y`,
indexing, tuples, a module's constants, and calls of native functions and of those in `operations`. Anything else is
refused.
"""
