"""The stated limits. Input past one of them is refused at once."""

MAX_CHIP_QUBITS = 100_000
MAX_EMBEDDING_EFFORT = 1_000
MAX_QAOA_WIRES = 20
MAX_QAOA_LAYERS = 100
MAX_QAOA_STEPS = 10_000
MAX_QAOA_READS = 1_000_000

MAX_ARRAY_ELEMENTS = 20_000_000
MAX_ARRAY_AXES = 16
MAX_NUMBER_BITS = 14_000  # of a numerator or denominator; Python refuses to print much more
MAX_ARRAY_BITS = 2**30  # in all the numbers of one constant, if they are too long for int64
MAX_VARIABLE_VALUES = 2**53
MAX_LEVELS = 4_096  # of an activation, or of a rounded function
MAX_WEIGHT_BITS = 24  # of an imported network's rounded weights
MAX_PATTERN_LENGTH = 2_000  # characters of a regular expression, with its repeats written out
MAX_PATTERN_STATES = 4_096  # of its automaton, at one step
MAX_BITS = 2_000_000  # declared bits and ancillas
MAX_TERMS = 40_000_000  # in the linear forms of one array
MAX_COUPLERS = 30_000_000
MAX_TABLE_ROWS = 65_536
MAX_TABULATED_VALUES = 1_024  # of a wide sum under an unrounded function
MAX_LISTED_ASSIGNMENTS = 65_536  # that the proof of a guard runs through; past that, it asks CP-SAT
MAX_PROOF_SECONDS = 10  # of CP-SAT's deterministic time, which is the same on every machine

MAX_NESTING = 100  # of brackets and blocks in a program's text
MAX_CELL_DEPTH = 50
MAX_CELL_CALLS = 250_000
MAX_LOOP_PASSES = 2_000_000  # of all loops and comprehensions together
MAX_OPERATIONS = 250_000  # that a program's text unrolls to, other than sums and products of scalars
MAX_UNROLLED_ELEMENTS = 200_000_000  # in all the arrays that a program's text computes

MAX_READS = 1_000_000
MAX_SAMPLED_BITS = 500_000_000  # reads times variables, or qubits
MAX_SWEEPS = 10_000_000
MAX_POLISH_EFFORT = 1_000
MAX_TABU_VARIABLES = 5_000  # it holds a dense matrix
MAX_EXACT_VARIABLES = 2_000
MAX_EXACT_WIDTH = 22  # of the tree decomposition; each one more doubles the memory
MAX_SAVED_BYTES = 2**31  # of a saved model, unpacked

MAX_ENUMERATED_BITS = 22  # of a BQM whose every state `verify` lists
MAX_TRUTH_TABLE_ROWS = 2**20
