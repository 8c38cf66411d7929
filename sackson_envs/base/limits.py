"""Bounds on what comes from outside. Each is far above real use."""

MAX_FILE_BYTES = 64 * 2**20
MAX_RECORD_MOVES = 1_000_000
MAX_DRAWN_MOVES = 20_000  # In an animation or a page with a slider.
MAX_NAME_LENGTH = 100
MAX_REPLY_LENGTH = 1_000_000  # In characters, of a language model.
MAX_ROUNDS = 1_000_000
MAX_THREADS = 1024
MAX_SIMULATIONS = 1_000_000
MAX_NODES = 10**11
MAX_TABLE_BYTES = 512 * 2**20  # Of a search's transposition table.
MAX_GAMES = 10**12
MAX_LISTED_GAMES = 10**7  # Of which an arena keeps each one's scores and seats.
MAX_ARENA_PAIRINGS = 1000  # The choices of bots that meet: 45 bots for two seats, 12 for six.
MAX_ARENA_BOTS = 100
MAX_POOL_MEMBERS = 10_000
MAX_ARCHIVE_BYTES = 256 * 2**20  # Of weights or a checkpoint, packed and unpacked.
MAX_ARCHIVE_ARRAYS = 1000
MAX_WIDTH = 1024  # Of the recipes' network.
MAX_TRAINING_STEPS = 10**15
