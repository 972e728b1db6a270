"""The programs that are compared. Each gives the `Chains` of a `Case`."""
