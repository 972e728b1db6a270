"""What a kernel and its caller agree on.

A kernel is `run(s, p, a, rng, words, job, out, log)`, and every argument is a pointer:

    s      the chain's state, the last proposal, tuned values, and scratch space
    p      constants: the data, and whatever the parameters alone decide
    a      addresses: those in `s` of the recorded variables, the plan's stages, and then the updates' own
    rng    the addresses of NumPy's bit generator and of its binomial workspace
    words  the bit generator's state
    job    the fields below
    out    recorded variable i of row r goes to out[i × stride + r]
    log    LOG_WIDTH numbers for each update, if job[LOGGING]
"""

# Fields of `job`. The kernel leaves SWEEP at the last sweep that it finished.
(
    KEY_0,
    KEY_1,
    KEY_2,
    SWEEP,
    LAST_SWEEP,
    LAST_UPDATES,  # how many updates of the last sweep to make
    UPDATES,
    SHUFFLED,  # how many steps of a sweep are picked at random, among themselves
    NEXT_STORED,
    THIN,
    ROW,
    STRIDE,
    RECORDED,
    LOGGING,
    WATCH_0,
    WATCH_1,
    PROPOSAL,  # where in `s` an update leaves the value that it proposed
    FAILED_STEP,
) = range(JOB_SIZE := 18)

LOG_WIDTH = 4  # which update it was, what it proposed, and the two watched variables after it

# The word after the bit generator's state. It is 1 in the last two sweeps of a call, whose states the caller may see.
ENDING = 5
# The next two count the gradient paths that diverged after tuning, and those of them that no other update made up for.
DIVERGENCES = 6

# What a kernel returns.
OK, IMPROPER, OVERFLOW, STUCK, FLAWED = range(STATUSES := 5)

# Lines. A longer source takes seconds to optimise, so it starts on quick code if its sums are all in a fixed order.
LONG_SOURCE = 1000


def length_of(source: str) -> int:
    """The stages of a gradient count for less, since they gain most from being optimised."""
    stages = ("def held_", "def forward_", "def backward_")
    return sum(text.count("\n") // (5 if text.startswith(stages) else 1) + 3 for text in source.split("\n\n\n"))


# Tuning stops here for good. It depends on the sweep's number alone, never on the burn-in.
TUNING_SWEEPS = 500
