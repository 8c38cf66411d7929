"""The colours of all pictures. Each lies on its own sheet of paper, so the page does not matter."""

PAPER = "#faf5ea"
PAPER_EDGE = "#cfc3a8"
CARD = "#f0e8d6"
WHITE = "#ffffff"
INK = "#25272f"
FAINT_INK = "#6d6552"
SHADOW = "#2a1c0838"

WOOD = "#e6d2a8"
DARK_WOOD = "#d8bf8c"
WOOD_EDGE = "#9a7c4a"

LAST_MOVE = "#b4480b"
LAST_MOVE_GLOW = "#ffc34d"
LEGAL = "#07707a"
LEGAL_GLOW = "#a5ece6"
OPEN = "#35b5a6"

YELLOW = "#f6cf2e"
ORANGE = "#f28a22"
RED = "#d02f36"
VIOLET = "#8546b8"
BLUE = "#2463c9"
GREEN = "#1d8547"
BLACK = "#131318"

# One for each player in order, far from the red, green and blue that a piece may carry.
PLAYER_TINTS = ("#fffdf6", "#343845", "#f7a6c8", "#7fdbe6", "#f7c331", "#a98be8")
NEUTRAL_TINT = "#a9a59b"

# What an animation must be able to show, even if its first and last frame do not.
VIVID = (LAST_MOVE, LAST_MOVE_GLOW, LEGAL, OPEN, YELLOW, ORANGE, RED, VIOLET, BLUE, GREEN)


def channels(colour: str) -> tuple[int, int, int]:
    return int(colour[1:3], 16), int(colour[3:5], 16), int(colour[5:7], 16)


def opacity(colour: str) -> float:
    return int(colour[7:] or "ff", 16) / 255


def mix(colour: str, other: str, share: float) -> str:
    """Blend a `share` of the colour `other` into `colour`."""
    pairs = zip(channels(colour), channels(other), strict=True)
    return "#" + "".join(f"{round(a + (b - a) * share):02x}" for a, b in pairs)


def legible_on(colour: str) -> str:
    red, green, blue = channels(colour)
    return INK if 0.299 * red + 0.587 * green + 0.114 * blue > 140 else WHITE
